// Summarises a labelled set in one pass, in memory that does not grow with the number of its items.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "dataloader/task/items.h"

namespace drover {

inline constexpr size_t kMaxClasses = 10'000;
// The limit on the total size of all class names, which exists because every worker is sent them.
inline constexpr size_t kMaxClassNameBytes = 1'000'000;

// One class that occurs in a set, and how many items have it.
struct ClassCount {
  std::string name;
  std::string where;  // The "file:line" of the first item with this class.
  int64_t items = 0;
};

// Counts the items of each class.
class ClassCounter {
 public:
  // Counts `count` items with `label`, the first of which is at `where`. Returns an error if the
  // classes pass either limit above.
  absl::Status Add(const std::string& label, const std::string& where, int64_t count = 1);

  // In order of first appearance.
  const std::vector<ClassCount>& classes() const { return classes_; }

 private:
  std::vector<ClassCount> classes_;
  absl::flat_hash_map<std::string, size_t> indices_;
  size_t name_bytes_ = 0;
};

// Joins the classes that have one canonical name, under their commonest spelling.
std::vector<ClassCount> MergeSpellings(const std::vector<ClassCount>& classes);

// Identifies the texts in one file of a set.
struct FileSummary {
  std::string name;
  uint64_t digest = 0;  // A hash of the items' texts that ignores their order. 0 if there are none.
};

// What must be known about a set before a head can be fitted to it.
struct ItemSurvey {
  Task task = TASK_CLASSIFY;
  bool pairs = false;               // Whether the items have a second text.
  bool scored = false;              // For embeddings: whether the pairs have scores.
  std::vector<ClassCount> classes;  // In order of first appearance.
  std::vector<FileSummary> files;
  std::vector<std::string> declared_classes;  // See ItemStream.
};

// Reads all the items once. The stream's other_labels are among the classes, without items. Returns
// an error if the classes pass either limit above.
absl::StatusOr<ItemSurvey> SurveyItems(const ItemStream& items);

// Returns an error if the training set, or one of its files, has exactly the same texts as the dev
// set or one of its files.
absl::Status CheckDevIsNotTrainedOn(const ItemSurvey& train, const ItemSurvey& dev);

}  // namespace drover
