// The multi-threaded stage of `drover prepare`, which turns paragraphs into tokens.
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

// The result of tokenizing a run of paragraphs.
struct EncodedText {
  std::vector<SentenceChunk> chunks;
  std::vector<TokenId> ids;  // The tokens of all the chunks, concatenated.
  UnknownTokenCounts unknown;
};

// Splits paragraphs into chunks, and hashes and tokenizes those, on several threads. Results go to
// the sink in input order, on the thread that calls Add or Drain. Add blocks when enough work is
// pending, so memory use is bounded.
class ParallelEncoder {
 public:
  // `tokenizer` must outlive this object.
  ParallelEncoder(const Tokenizer& tokenizer, int64_t threads,
                  std::function<absl::Status(const EncodedText&)> sink)
      : tokenizer_(tokenizer), max_pending_(2 * threads), cores_(threads), sink_(std::move(sink)) {}

  // Queues a copy of `paragraph`. `file` is recorded in each of its chunks.
  absl::Status Add(const Paragraph& paragraph, int64_t file);

  // Blocks until everything that was added has been passed to the sink.
  absl::Status Drain() { return Submit(0); }

 private:
  // The input of one background task: the concatenated bytes, or token ids, of several paragraphs.
  struct Text {
    struct Entry {
      size_t bytes;
      size_t ids;
      int64_t file;
      bool starts_document;
      bool is_one_sentence;
    };
    std::string bytes;
    std::vector<TokenId> ids;
    std::vector<Entry> paragraphs;
  };

  // Starts a task for the queued paragraphs, and then passes finished results to the sink until at
  // most `leave_pending` tasks remain.
  absl::Status Submit(size_t leave_pending);
  EncodedText Encode(const Text& text);

  const Tokenizer& tokenizer_;
  size_t max_pending_;
  std::counting_semaphore<> cores_;  // Limits how many tasks run at once.
  std::function<absl::Status(const EncodedText&)> sink_;
  Text next_;  // Paragraphs that are not yet part of a task.
  std::deque<std::future<EncodedText>> pending_;
};

}  // namespace drover
