// Reads small corpora for tests, and shows their documents and paragraphs as one string.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "dataloader/formats/corpus.h"
#include "tests/support.h"

namespace drover {

struct Reading {
  // The text read, with '#' before each document and '/' after each paragraph.
  std::string outline;
  CorpusSummary summary;
};

inline absl::StatusOr<Reading> Read(const Corpus& corpus) {
  Reading reading;
  const auto add = [&](const Paragraph& paragraph) {
    absl::StrAppend(&reading.outline, paragraph.starts_document ? "#" : "", paragraph.text, "/");
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(reading.summary, ReadCorpus(corpus, "test", add));
  return reading;
}

inline absl::StatusOr<Reading> ReadText(std::string_view contents, const ReadOptions& options = {},
                                        std::string_view name = "in.txt") {
  return Read({{WriteScratchFile(name, contents)}, options});
}

inline std::string Outline(std::string_view contents, const ReadOptions& options = {},
                           std::string_view name = "in.txt") {
  const absl::StatusOr<Reading> reading = ReadText(contents, options, name);
  return reading.ok() ? reading->outline : reading.status().ToString();
}

inline std::string FormatOf(std::string_view contents) {
  return OrDie(ReadText(contents)).summary.files_by_layout().begin()->first;
}

inline std::string Times(size_t count, std::string_view text) {
  return absl::StrJoin(std::vector(count, text), "");
}

}  // namespace drover
