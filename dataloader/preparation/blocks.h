// A block is the unit of text that is held out or trained on: a whole document, or a few kB of a
// long one. Its hash follows from the text alone, apart from ASCII spaces and case. A long
// document's bounds follow its sentence ends, so copies share blocks if their sentences end alike.
//
// Changing any of this, or where sentences end, would hold out text that earlier data sets trained
// on.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "dataloader/formats/documents.h"
#include "dataloader/preparation/progress.pb.h"
#include "dataloader/tokenizer/vocabulary.h"

namespace drover {

// Calls `visit` with each passage of `paragraph` and its text. It sets their starts and hashes.
void ForEachPassage(const Paragraph& paragraph,
                    const std::function<void(Passage&, std::string_view)>& visit);

struct Block {
  uint64_t hash = 0;  // Evenly distributed.
  std::span<const Passage* const> passages;
  std::span<const TokenId> tokens;
};

// Gathers passages into blocks, and holds a bounded number of them.
class BlockCutter {
 public:
  // All its state is in `open`, which is empty at first and must outlive it.
  BlockCutter(OpenDocument& open, std::function<absl::Status(const Block&)> take)
      : open_(open), take_(std::move(take)) {}

  absl::Status Add(const Passage& passage, std::span<const TokenId> tokens);

  // Passes on all that it holds. Add does so by itself when a document starts.
  absl::Status EndDocument();

 private:
  absl::Status Release();

  OpenDocument& open_;
  std::function<absl::Status(const Block&)> take_;
};

}  // namespace drover
