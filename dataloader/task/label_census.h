// Counts the labels of a set as its files spell them. What one label means depends on the others:
// -1 may be a class or mark a missing label, and 1,250 may have a decimal comma.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dataloader/task/columns.h"
#include "dataloader/task/label_lists.h"
#include "dataloader/task/survey.h"

namespace drover {

// In Item.label, marks a record whose labels are null, in the tasks where an empty label means that
// there are no classes.
inline constexpr const char* kMissingLabel = "<NA>";

// What the user and the model say about a set's labels.
struct LabelOptions {
  std::vector<std::string> missing;  // The values of --missing-label.
  std::vector<std::string> kept;     // The values of --keep-label.
  char decimal_mark = 0;             // '.' or ',', or 0 to detect it.
  std::vector<std::string> names;    // --label-names: the name of each class number.
  std::string separator;             // --label-separator, or empty to detect it.
  // Returns the classes of the model that will be scored on the set. Null for a training set.
  std::function<std::vector<std::string>()> model_classes;
};

// Statistics of the labels that are numbers.
struct NumberLabels {
  int64_t count = 0;
  int64_t minus_ones = 0;
  bool has_zero = false;
  bool has_fraction = false;
  bool has_other_negative = false;  // Whether any is negative but not -1.
  double highest = -HUGE_VAL;
  bool has_whole_above_nine = false;  // Whether any is like 980, without either mark.
  bool shows_point =
      false;  // Whether any, such as 4.5, is a number only if "." is the decimal mark.
  bool shows_comma = false;  // Whether any, such as 4,5, is a number only if "," is.
  // The first label such as 1.250, and the first such as 1,250. Each is one number if its mark is
  // the decimal one, and another if its mark separates thousands.
  std::optional<ClassCount> ambiguous_point;
  std::optional<ClassCount> ambiguous_comma;
};

// The first example of a table, which may really be a header.
struct FirstExample {
  std::string label;
  std::string where;
  HeaderDoubt doubt = HeaderDoubt::kNone;
};

// The labels of one set. Its memory does not grow with the number of examples.
struct LabelCensus {
  // Counts the label of `item`. Returns an error if there are too many classes.
  absl::Status Add(const Item& item, HeaderDoubt doubt);

  // Adds the class names in one file's metadata, except those that an earlier file has named.
  void Declare(const std::vector<std::string>& classes);

  // Whether the user, the files' metadata or the model says that `label` is a class.
  bool IsKnownClass(const std::string& label) const;

  // Whether --missing-label names `label`.
  bool IsGivenAsMissing(const std::string& label) const;

  Task task = TASK_CLASSIFY;
  LabelOptions options;
  std::vector<std::string> declared_classes;  // The class names in the files' metadata.
  // If each example has one class, every label. Otherwise only those that may mean "no label".
  ClassCounter labels;
  LabelLists lists;  // Only in a multi-label task.
  NumberLabels numbers;
  // The labels that are neither numbers nor marks for a missing label. A list counts as one.
  int64_t words = 0;
  std::vector<FirstExample> first_examples;
  // The names that IsKnownClass accepts. It is filled at the first call, which may open a model.
  mutable std::optional<std::set<std::string>> known_classes;
};

}  // namespace drover
