#include "dataloader/task/labels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/console.h"
#include "common/job/job_values.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/task/label_index.h"
#include "dataloader/task/label_numbers.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

using Labels = std::vector<std::string>;

// Returns the number that `name` spells, or infinity if it spells none, so that it sorts last.
double NumberIn(std::string_view name) {
  double number = 0;
  return absl::SimpleAtod(name, &number) && std::isfinite(number) ? number : INFINITY;
}

std::multiset<std::string> CanonicalNames(const Labels& labels) {
  std::multiset<std::string> names;
  for (const std::string& label : labels) names.insert(CanonicalClassName(label));
  return names;
}

// Prints each class with its count, so that the user can spot a mistyped label, which would
// otherwise silently become a class.
void SayClasses(const std::vector<ClassCount>& classes) {
  std::vector<std::string> shown;
  shown.reserve(classes.size());
  for (const auto& [name, where, items] : classes) {
    shown.push_back(absl::StrCat(Excerpt(name), " (", WithCommas(items), ")"));
  }
  Say("%d classes: %s", classes.size(), ShortList(shown));
}

// Returns the class names in order. Those that the files' metadata declares keep their numbers.
// Then come numbers, by value, and then the others alphabetically.
absl::StatusOr<Labels> SortedNames(const ItemSurvey& items) {
  std::vector<ClassCount> classes =
      items.task == TASK_MULTILABEL ? MergeSpellings(items.classes) : items.classes;
  if (classes.empty()) {
    return BadInput("%s: no example has a class. Check --label-column.", items.files[0].name);
  }
  if (classes.size() == 1) {
    return BadInput(
        "%s: every label is %s. Training needs two classes at least; check --label-column.",
        classes[0].where, Excerpt(classes[0].name));
  }
  std::ranges::sort(classes, {}, &ClassCount::name);
  std::ranges::stable_sort(classes, {}, [](const ClassCount& c) { return NumberIn(c.name); });
  std::map<std::string, size_t> declared;
  for (const std::string& name : items.declared_classes) declared.emplace(name, declared.size());
  std::vector<ClassCount> ordered(declared.size());
  for (const auto& [name, number] : declared) ordered[number].name = name;
  for (const ClassCount& found : classes) {
    const auto place = declared.find(found.name);
    (place == declared.end() ? ordered.emplace_back() : ordered[place->second]) = found;
  }
  if (ordered.size() > kMaxClasses) {
    return BadInput("%s: the file names more than %d classes, which is the limit.",
                    classes[0].where, kMaxClasses);
  }
  SayClasses(ordered);
  Labels labels;
  std::ranges::transform(ordered, std::back_inserter(labels), &ClassCount::name);
  return labels;
}

// Returns the TaskInfo for a head whose outputs are `labels`, after checking that each of the
// items' classes is among the labels.
absl::StatusOr<TaskInfo> Fit(const ItemSurvey& items, const Labels& labels, bool trained_elsewhere,
                             std::optional<int> first_label_number = std::nullopt) {
  if (absl::StrJoin(labels, "").size() > kMaxClassNameBytes) {
    return BadInput("the names of its classes pass %s in all, which is the limit. Shorten them.",
                    HumanBytes(kMaxClassNameBytes));
  }
  TaskInfo task;
  task.set_task(items.task);
  task.mutable_labels()->Assign(labels.begin(), labels.end());
  task.set_pairs(items.pairs && items.task != TASK_EMBED);
  task.set_numbered_labels(trained_elsewhere);
  if (first_label_number) task.set_first_label_number(*first_label_number);
  const LabelIndex index(task);
  if (!index.matches_published_classes()) {
    return BadInput(
        "its classes are named %s, which does not tell which is which in %s. Give --class-order "
        "with these names, in the order of the model's outputs: %s",
        ListFields(labels), NameOf(items.task), absl::StrJoin(SpecOf(items.task).classes, ","));
  }
  RETURN_IF_ERROR(index.CheckAll(items.classes));
  return task;
}

// Matches the classes of `items` to the names `own` of a trained head, without --class-order.
absl::StatusOr<TaskInfo> FitToOwnNames(const ItemSurvey& items, const Labels& own) {
  ASSIGN_OR_RETURN(const std::optional<int> first, FindFirstLabelNumber(items, own));
  absl::StatusOr<TaskInfo> task = Fit(items, own, /*trained_elsewhere=*/true, first);
  if (task.ok() && first) {
    Say("the labels %d to %d are taken as positions among the model's classes: %s. If they are "
        "not, give --class-order.",
        *first, *first + std::ssize(own) - 1, ListFields(own));
  }
  // A model that has only numbers for its classes takes the files' names for those numbers.
  Labels numbers;
  while (numbers.size() < own.size()) numbers.push_back(std::to_string(numbers.size()));
  if (!task.ok() && HasOwnClasses(items.task) && items.declared_classes.size() == own.size() &&
      (AreUnnamedClasses(own) || own == numbers)) {
    return Fit(items, items.declared_classes, /*trained_elsewhere=*/true);
  }
  return task;
}

}  // namespace

absl::StatusOr<TaskInfo> FitTaskToHead(const ItemSurvey& items, const ModelConfig& model,
                                       const Labels& class_order) {
  const Names& published = SpecOf(items.task).classes;
  const Labels own(model.labels().begin(), model.labels().end());
  if (!published.empty() && published.size() != own.size()) {
    return BadInput(
        "it has %d classes, but %s has %d. Use a model that was fine-tuned for the task.",
        own.size(), NameOf(items.task), published.size());
  }
  if (class_order.empty()) return FitToOwnNames(items, own);
  // Names that match are kept, unless they are only LABEL_n or the labels are only numbers.
  if (!AreUnnamedClasses(own) && !LabelsMayBePositions(items, own)) {
    absl::StatusOr<TaskInfo> task = Fit(items, own, /*trained_elsewhere=*/true);
    if (task.ok()) return task;
  }
  if (class_order.size() != own.size() ||
      std::set(class_order.begin(), class_order.end()).size() != own.size()) {
    return BadInput("it has %d classes, so --class-order needs %d different names", own.size(),
                    own.size());
  }
  return Fit(items, class_order, /*trained_elsewhere=*/true);
}

absl::StatusOr<TaskInfo> FitTaskForTraining(const ItemSurvey& items, const ModelConfig& model) {
  const Names& names = SpecOf(items.task).classes;
  Labels labels(names.begin(), names.end());
  if (items.task == TASK_TOKENS) {
    ASSIGN_OR_RETURN(labels, ChooseTags(items.classes, items.declared_classes));
  } else if (HasOwnClasses(items.task)) {
    ASSIGN_OR_RETURN(labels, SortedNames(items));
  }
  const Labels own(model.labels().begin(), model.labels().end());
  return Fit(items, CanonicalNames(own) == CanonicalNames(labels) ? own : labels,
             /*trained_elsewhere=*/false);
}

void SetTextPreprocessing(const EmbeddingConfig& embedding, TaskInfo& task) {
  task.set_prompt(embedding.prompt());
  task.set_lowercase(embedding.lowercase());
}

absl::Status UnusedClassOrder() {
  return BadInput(
      "--class-order is only for a scored model or a teacher whose own names for its classes do "
      "not match the task's. Leave it out.");
}

}  // namespace drover
