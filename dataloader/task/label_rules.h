// Says what each label of a set stands for: nothing, a class under its commonest spelling, or a
// number with a decimal point, or a list of classes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "dataloader/task/label_census.h"

namespace drover {

// The reading of one set's labels, which is the same for training and for scoring.
class LabelRules {
 public:
  // Returns an error if the set `input` has no labels, if they do not suit its task, or if their
  // meaning is ambiguous.
  static absl::StatusOr<LabelRules> Decide(const LabelCensus& census, std::string_view input);

  // Rewrites the label of `item` as it is to be used. Returns false if the item has no label.
  absl::StatusOr<bool> Apply(Item& item) const;

  // Prints which labels count as missing and which spellings are merged, each after `input`.
  void Report(std::string_view input) const;

 private:
  void RespellClasses(const LabelCensus& census);

  bool labels_are_values_ = false;
  char decimal_mark_ = '.';
  std::optional<LabelLists> lists_;  // Only in a multi-label task.
  // The labels that change, each with its replacement or with nullopt if it is missing.
  absl::flat_hash_map<std::string, std::optional<std::string>> replacements_;
  std::vector<std::string> missing_marks_;  // The phrases for Report, as are the merges.
  std::vector<std::string> merges_;
};

}  // namespace drover
