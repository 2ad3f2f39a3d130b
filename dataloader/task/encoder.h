#pragma once

#include <map>
#include <string>
#include <vector>

#include "dataloader/example.h"
#include "dataloader/task/label_index.h"
#include "dataloader/task/token_spans.h"

namespace drover {

struct EncodedItem {
  // One; or one for each choice; or one for each window on a passage. All have their label.
  std::vector<Example> sequences;

  // By window: which of the passage's tokens follow its first segment.
  std::vector<Range> windows;
  std::vector<Range> spans;  // Of the passage's tokens, in its bytes.
};

// Turns items into a model's input. Not thread-safe.
class ItemEncoder {
 public:
  // The arguments must outlive this object.
  ItemEncoder(const Tokenizer& tokenizer, const TaskInfo& task)
      : tokenizer_(tokenizer), task_(task), labels_(task) {}

  // Cuts off what does not fit the task's length. An error, with the item's place, if its class is
  // unknown, or if only one of it and the task has pairs.
  absl::StatusOr<EncodedItem> Encode(const Item& item);

  // How many items so far were too long, and have lost text.
  int64_t cut_off() const { return cut_off_; }

  // The tokens in the longest sequence so far. At that length, the items would be encoded the same.
  int longest() const { return longest_; }

  // Refuses a file of which more than `max_share` of the tokens so far are unknown. `files` are by
  // Item.file.
  absl::Status CheckUnknownTokens(const std::vector<std::string>& files, double max_share) const;

  // Says how many items were cut, and tokens unknown. `of_what` begins each message.
  void SayLosses(std::string_view of_what) const;

 private:
  using Ids = std::span<const TokenId>;

  struct TokenCounts {
    int64_t all = 0;
    int64_t unknown = 0;
  };

  void Count(Ids ids, const Item& item);
  std::vector<TokenId> Tokenize(std::string_view text, const Item& item);
  Example Join(Ids first, Ids second);
  Example JoinToFit(Ids first, Ids second);
  EncodedItem EncodeQuestion(const Item& item);

  const Tokenizer& tokenizer_;
  const TaskInfo& task_;
  LabelIndex labels_;

  std::string passage_;  // The last one, which the next question is likely to share.
  SpannedTokens passage_tokens_;

  bool is_cut_ = false;  // The item at hand.
  int64_t items_ = 0;
  int64_t cut_off_ = 0;
  int longest_ = 0;
  std::map<int, TokenCounts> tokens_by_file_;
};

}  // namespace drover
