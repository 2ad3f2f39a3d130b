// Cuts a corpus into blocks. A block is the unit of text that is either held out or trained on: a
// whole short document, or a few kB of a long one. Its hash depends only on its text, ignoring
// ASCII whitespace and case, so copies of a text always land in the same split. A long document is
// cut at sentence ends that are chosen by their content, so its copies are cut alike.
//
// Do not change the hash, the cutting or the sentence splitter: a corpus that is prepared again
// would then hold out text that earlier data sets trained on.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "dataloader/formats/documents.h"
#include "dataloader/preparation/progress.pb.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// Splits `paragraph` into sentences, and very long sentences into several chunks, and calls `visit`
// with each chunk and its text. The chunk's start, hash, scale and bytes are set; `visit` may set
// its other fields.
void ForEachChunk(const Paragraph& paragraph,
                  const std::function<void(SentenceChunk&, std::string_view)>& visit);

// Like ForEachChunk, for a paragraph of token ids. The hash is that of the text that the ids decode
// to, so that a text goes to the same split whether or not it was tokenized elsewhere.
void ForEachChunkOfIds(const Paragraph& paragraph, const Tokenizer& tokenizer,
                       const std::function<void(SentenceChunk&, std::span<const TokenId>)>& visit);

// A view of one block. The spans are valid only during the callback that receives it.
struct TextBlock {
  uint64_t hash = 0;  // Uniformly distributed over all 64-bit values.
  std::span<const SentenceChunk* const> chunks;
  std::span<const TokenId> tokens;
};

// Groups a stream of chunks into blocks, and passes each block to a sink. It buffers only a bounded
// amount of text, however long a document is.
class BlockCutter {
 public:
  // The cutter keeps all its state in `open`, so that the caller can save and restore it. `open` is
  // empty at the start of a corpus, and must outlive the cutter.
  BlockCutter(OpenDocument& open, std::function<absl::Status(const TextBlock&)> sink)
      : open_(open), sink_(std::move(sink)) {}

  // Adds the next chunk and its tokens. Returns the sink's error, if it has one.
  absl::Status Add(const SentenceChunk& chunk, std::span<const TokenId> tokens);

  // Passes all buffered text to the sink. Add calls this itself when a new document starts.
  absl::Status EndDocument();

 private:
  // Passes the buffered chunks to the sink: as one block if the document is short, and otherwise
  // cut at the chunks that end a block.
  absl::Status Flush();

  OpenDocument& open_;
  std::function<absl::Status(const TextBlock&)> sink_;
};

}  // namespace drover
