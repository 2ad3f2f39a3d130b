// Streams the documents of text files. The format of each file is recognised by its content:
//
//   WikiExtractor  <doc ...> and </doc> lines enclose a document
//   JSONL          an object a line, whose text field is a document
//   plain text     blank or whitespace-only lines separate documents
//
// The end of a file closes a document. Within a document, each non-blank line is a paragraph.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/files.h"

namespace drover {

struct Corpus {
  std::vector<Path> inputs;  // Files, or folders to search. Hidden entries of a folder are ignored.
  std::string text_field = "text";
};

struct CorpusSummary {
  std::map<std::string, int> files_by_format;
  int64_t empty_documents = 0;  // Records and <doc> elements without any text.
};

using ParagraphSink = std::function<absl::Status(std::string_view text, bool starts_document)>;

// The corpus's files in reading order. An error if an input is missing or empty, or if a file
// comes twice.
absl::StatusOr<std::vector<Path>> ListCorpusFiles(const Corpus& corpus);

// Refuses to put the output folder `out` where it would become part of the corpus.
absl::Status CheckOutsideCorpus(const Path& out, const Corpus& corpus);

// Passes each paragraph to `sink` in order, showing progress as `activity`. Stops at the first
// error, which names the file and line. A corpus without any text is an error.
absl::StatusOr<CorpusSummary> ReadCorpus(const Corpus& corpus, std::string_view activity,
                                         const ParagraphSink& sink);

}  // namespace drover
