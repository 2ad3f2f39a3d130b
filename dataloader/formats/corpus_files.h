// Lists the files of a corpus or a labelled set, in folders as users and tools write them.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "common/files.h"
#include "dataloader/formats/read_options.h"

namespace drover {

// Returns the files of `inputs` in reading order. A Megatron pair, which either of its files or
// their common prefix may name, is listed as its .bin. Returns BadInput if an input is missing or
// is a folder that is empty or incomplete, or if a file comes twice.
absl::StatusOr<std::vector<Path>> ListCorpusFiles(const std::vector<Path>& inputs);

// Returns the files to skip among `files`, which ListCorpusFiles found in `inputs`: those that
// Hugging Face or Spark puts beside the records of a data set. A file that the user named in
// `inputs`, or that is the only file, is never skipped. If a `format` is given, nor is one that
// could be text in that format, such as README.md.
std::set<Path> MetadataAmong(std::span<const Path> files, const std::vector<Path>& inputs,
                             Format format = Format::kAuto);

}  // namespace drover
