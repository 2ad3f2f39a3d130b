// Turns a task's items into a model's input, whatever its head, and reports on what was lost.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "dataloader/task/task_reader.h"

namespace drover {

// Encodes items with the task's TaskReader, and counts truncated items and unknown tokens over all
// of them. Not thread-safe.
class ItemEncoder {
 public:
  // Both arguments must outlive this object.
  ItemEncoder(const Tokenizer& tokenizer, const TaskInfo& task)
      : task_(task), reader_(ReaderOf(task.task())), builder_(tokenizer, task), classes_(task) {}

  // Returns the item's sequences, truncated to the task's length and without labels. The item needs
  // no label. Returns an error if the item is a pair and the task has single texts, or the reverse.
  absl::StatusOr<EncodedItem> Encode(const Item& item);

  // Like Encode, but also sets each sequence's label. Returns an error if the item's class is not
  // one of the task's.
  absl::StatusOr<EncodedItem> EncodeWithLabels(const Item& item);

  // The number of items so far that were too long and lost text.
  int64_t truncated_items() const { return truncated_items_; }

  // The length of the longest sequence so far. Lowering the task's length to this value would not
  // change how those items are encoded.
  int longest() const { return builder_.longest(); }

  // Returns an error if, in any one file, more than `max_share` of the tokens so far are unknown to
  // the vocabulary. `files` are the files' names, indexed by Item.file.
  absl::Status CheckUnknownTokens(const std::vector<std::string>& files, double max_share) const;

  // Prints the numbers of truncated items and unknown tokens, unless they are zero. Each message
  // begins with `prefix`.
  void SayTruncatedAndUnknown(std::string_view prefix) const;

  struct TokenCounts {
    int64_t all = 0;
    int64_t unknown = 0;
  };
  // The tokens of all items so far.
  TokenCounts token_counts() const;

 private:
  const TaskInfo& task_;
  const TaskReader& reader_;
  SequenceBuilder builder_;
  LabelIndex classes_;

  int64_t items_ = 0;
  int64_t truncated_items_ = 0;
  std::map<int, TokenCounts> tokens_by_file_;
};

}  // namespace drover
