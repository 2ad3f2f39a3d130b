// Finds the output of a model that a class in a file stands for, always by name.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dataloader/task/survey.h"
#include "dataloader/task/tasks.h"

namespace drover {

// In lower case, with underscores for spaces and hyphens.
std::string CanonicalClassName(std::string_view name);

// Matches names exactly, or else by CanonicalClassName. For a head that was trained elsewhere
// (TaskInfo.numbered_labels), LABEL_n is also the class n, and either name may abbreviate the
// other.
class LabelIndex {
 public:
  explicit LabelIndex(const TaskInfo& task);

  // False if the task has published classes, and the model's names do not tell which is which.
  bool has_order() const { return published_.empty() || !by_spelling_.empty(); }

  // An error that begins with `where` if the model has no such class.
  absl::StatusOr<int> Find(const std::string& label, std::string_view where) const;

  // Finds each of `classes`, and refuses an abbreviation that would merge two.
  absl::Status FindAll(const std::vector<ClassCount>& classes) const;

  // The class whose F1 is reported: the `named` one, or else 1 if the classes are 0 and 1. Empty
  // for the mean over classes.
  absl::StatusOr<std::optional<int>> FindPositive(const std::string& named) const;

 private:
  void MatchPublishedClasses();
  std::optional<int> FindSpelling(const std::string& label) const;
  std::optional<int> FindAbbreviation(std::string_view label) const;

  std::vector<std::string> names_;
  std::vector<std::string> canonical_names_;
  std::vector<std::string> published_;
  bool trained_elsewhere_;
  std::map<std::string, int> by_spelling_;
};

}  // namespace drover
