#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <semaphore>
#include <string>
#include <vector>

#include "dataloader/formats/documents.h"
#include "dataloader/preparation/blocks.h"
#include "dataloader/preparation/unknown_tokens.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

struct EncodedText {
  std::vector<Passage> passages;
  std::vector<TokenId> ids;
  UnknownCounts unknown;
};

// Splits, hashes and tokenizes paragraphs on several threads, and holds a bounded amount of text.
// The results go to `take` in order, on the caller's thread.
class ParallelEncoder {
 public:
  // `tokenizer` must outlive this object.
  ParallelEncoder(const Tokenizer& tokenizer, int64_t threads,
                  std::function<absl::Status(const EncodedText&)> take)
      : tokenizer_(tokenizer),
        most_pending_(2 * threads),
        cores_(threads),
        take_(std::move(take)) {}

  // `file` is passed on in its passages.
  absl::Status Add(const Paragraph& paragraph, int64_t file);

  // Returns once all that was added has been taken.
  absl::Status Drain() { return Submit(0); }

 private:
  struct Text {
    struct Entry {
      size_t bytes;
      int64_t file;
      bool starts_document;
      bool is_one_sentence;
    };
    std::string bytes;
    std::vector<Entry> paragraphs;
  };

  absl::Status Submit(size_t leave_pending);
  EncodedText Encode(const Text& text);

  const Tokenizer& tokenizer_;
  size_t most_pending_;
  std::counting_semaphore<> cores_;
  std::function<absl::Status(const EncodedText&)> take_;
  Text next_;
  std::deque<std::future<EncodedText>> pending_;
};

}  // namespace drover
