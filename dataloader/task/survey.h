// What one pass over a set's items tells, in memory that does not grow with their number.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dataloader/task/items.h"

namespace drover {

inline constexpr size_t kMostClasses = 10'000;
// Of all their names together, which every worker is sent.
inline constexpr size_t kMostClassNameBytes = 1'000'000;

struct ClassCount {
  std::string name;
  std::string where;  // Its first item.
  int64_t items = 0;
};

struct FileSummary {
  std::string name;
  uint64_t digest = 0;  // Of its items' texts, in any order. 0 if it has no items.
};

struct ItemSurvey {
  Task task = TASK_CLASSIFY;
  bool pairs = false;
  std::vector<ClassCount> classes;  // In order of appearance.
  std::vector<FileSummary> files;
};

// Refuses classes beyond the limits.
absl::StatusOr<ItemSurvey> SurveyItems(const ItemStream& items);

// Refuses a training set that has the same texts as the dev set, as a whole or in one of its files.
absl::Status CheckDevIsNotTrainedOn(const ItemSurvey& train, const ItemSurvey& dev);

}  // namespace drover
