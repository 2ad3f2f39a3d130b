// Streams the documents of many files. The end of a file ends a document.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/clock.h"
#include "dataloader/formats/text_file.h"

namespace drover {

struct Corpus {
  std::vector<Path> inputs;  // Files, or folders to search. Hidden entries of a folder are ignored.
  ReadOptions reading;
};

// Whether `file` is one that the Hugging Face Hub or Spark puts beside the records of a data set.
bool IsMetadata(const Path& file);

// The files of `inputs` in reading order. An error if an input is missing or is a folder without
// files, or if a file comes twice.
absl::StatusOr<std::vector<Path>> ListCorpusFiles(const std::vector<Path>& inputs);

// Those of `files` to pass over: metadata that was found in a folder, beside other files. A file
// that is itself one of `inputs` is always read.
std::set<Path> MetadataAmong(std::span<const Path> files, const std::vector<Path>& inputs);

// Applies CheckOneSplit to each of `inputs`.
absl::Status CheckEachIsOneSplit(const std::vector<Path>& inputs);

// RestrictOutputToReadersOf, for `files` that may include standard input.
void RestrictOutputToCorpus(std::vector<Path> files, const Path& out);

// Refuses to put the output folder `out` where it would become part of the corpus.
absl::Status CheckOutsideCorpus(const Path& out, const std::vector<Path>& inputs);

// Reads files one after another. It shows progress, and says each layout when it first meets it.
class CorpusReader {
 public:
  // `files` are those that Read will be given. Unless `options` name a layout, it passes over those
  // in `metadata`. `command` begins each message.
  CorpusReader(ReadOptions options, std::string command, std::span<const Path> files,
               std::set<Path> metadata);
  ~CorpusReader();

  // Passes each paragraph to `sink` in order. Stops at the first error, which names file and line.
  absl::Status Read(const Path& file, const ParagraphSink& sink);

  // The files from here on are of another split, and say nothing about those so far.
  void StartSplit() { small_file_of_lines_.clear(); }

  CorpusSummary summary;  // Of the files so far.

 private:
  void ShowBytes(int64_t bytes) const;
  absl::Status CheckDocumentsAreClear(const Path& file, const TextFile& text);
  void SayLayoutIfNew(const Path& file, const LayoutName& layout, const std::string& field);

  ReadOptions options_;
  std::string command_;
  std::set<Path> metadata_;
  Path small_file_of_lines_;  // The first that could also have been one document.
  int64_t total_bytes_ = 0;
  int64_t finished_bytes_ = 0;
  Stopwatch stopwatch_;
  std::set<std::string> said_;
};

// Passes each paragraph of the corpus to `sink` in order. A corpus without any text is an error.
absl::StatusOr<CorpusSummary> ReadCorpus(const Corpus& corpus, const std::string& command,
                                         const ParagraphSink& sink);

// The error for `inputs` that held no text.
absl::Status EmptyCorpus(const std::vector<Path>& inputs, const CorpusSummary& summary);

// Says what was left out, or that nothing was.
void SayDropped(const std::string& command, const CorpusSummary& summary);

}  // namespace drover
