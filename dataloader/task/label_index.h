// Maps the class names in a task's files to the indices of a model's outputs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dataloader/task/survey.h"
#include "dataloader/task/tag_scheme.h"
#include "dataloader/task/tasks.h"

namespace drover {

// Returns `name` in lower case, with underscores in place of spaces and hyphens.
std::string CanonicalClassName(std::string_view name);

// Looks classes up by name: first exactly, then by CanonicalClassName. If the
// head was trained earlier (TaskInfo.numbered_labels), a name also matches its abbreviation, as
// "positive" does "pos", and "LABEL_3" and "3 stars" match the label "3". Only if the task has a
// first_label_number do numbers mean positions instead.
class LabelIndex {
 public:
  explicit LabelIndex(const TaskInfo& task);

  // False if the task has published classes and the model's class names cannot be matched to them.
  bool matches_published_classes() const { return published_.empty() || !by_spelling_.empty(); }

  // Returns the output index of `label`, or an error that begins with `where` if there is none.
  absl::StatusOr<int> Find(const std::string& label, std::string_view where) const;

  // Returns an error unless Find succeeds for all `classes`. Also refuses doubtful abbreviations:
  // one that would merge two classes, or one in a set whose other names match in full.
  absl::Status CheckAll(const std::vector<ClassCount>& classes) const;

  // Returns the output index of the class whose F1 is reported: `named` (--positive-class) if
  // given, or else class 1 if the classes are 0 and 1. An empty result means that macro F1 is
  // reported.
  absl::StatusOr<std::optional<int>> FindPositive(const std::string& named) const;

  // The classes as tags of words. It has none unless the task is that of tagging.
  const TagScheme& tags() const { return tags_; }

 private:
  void MatchPublishedClasses();
  void MatchLeadingNumbers();
  std::optional<int> FindSpelling(const std::string& label) const;
  std::optional<int> FindAbbreviation(std::string_view label) const;

  std::vector<std::string> names_;  // The model's class names, in the order of its outputs.
  std::vector<std::string> canonical_names_;
  std::vector<std::string> published_;  // The task's published class names, if it has any.
  bool trained_elsewhere_;
  std::map<std::string, int> by_spelling_;  // Maps each accepted spelling to its output index.
  bool is_tagging_;
  TagScheme tags_;
};

}  // namespace drover
