#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "dataloader/formats/documents.h"

namespace drover {

// Passes on each document unless an earlier one had the same paragraphs. It remembers a 128-bit
// hash of each. One of more than 64 MiB always passes, since it would have to be held back whole.
class DuplicateFilter {
 public:
  // `summary` must outlive this object.
  DuplicateFilter(ParagraphSink next, CorpusSummary& summary)
      : next_(std::move(next)), summary_(summary) {}

  absl::Status Add(const Paragraph& paragraph);

  // Passes on or drops the document that is held back. Call it at the end of each file.
  absl::Status EndDocument();

 private:
  absl::Status Release();

  ParagraphSink next_;
  CorpusSummary& summary_;
  absl::flat_hash_set<std::pair<uint64_t, uint64_t>> seen_;
  std::string held_;  // The document so far, with a line feed after each paragraph.
  bool is_by_sentence_ = false;
  bool is_too_long_ = false;
};

}  // namespace drover
