// Exact deduplication of documents, for `drover prepare --deduplicate`.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "dataloader/formats/documents.h"

namespace drover {

// Passes each document's paragraphs to the next sink, unless an earlier document had exactly the
// same paragraphs. The filter remembers a 128-bit hash of every document. A document of more than
// 64 MiB is never dropped, because deciding would mean buffering all of it.
class DuplicateFilter {
 public:
  // Dropped documents are counted in `summary`, which must outlive this object.
  DuplicateFilter(ParagraphSink next, CorpusSummary& summary)
      : next_(std::move(next)), summary_(summary) {}

  absl::Status Add(const Paragraph& paragraph);

  // Passes on or drops the buffered document. Call this at the end of each file.
  absl::Status EndDocument();

 private:
  // Passes the buffered paragraphs to the next sink.
  absl::Status Flush();

  ParagraphSink next_;
  CorpusSummary& summary_;
  absl::flat_hash_set<std::pair<uint64_t, uint64_t>> seen_;
  std::string buffer_;        // The document so far, with a line feed after each paragraph.
  std::vector<int32_t> ids_;  // The same for a document of token ids, with -1 for the line feed.
  bool paragraphs_are_sentences_ = false;
  bool is_too_long_ = false;  // True once the current document has outgrown the buffer.
};

}  // namespace drover
