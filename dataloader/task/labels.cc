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
  std::map<std::string, std::string> by_canonical_name;
  for (const auto& [name, where, items] : classes) {
    shown.push_back(absl::StrCat(Excerpt(name), " (", WithCommas(items), ")"));
    const auto [first, is_new] = by_canonical_name.emplace(CanonicalClassName(name), name);
    if (is_new) continue;
    Say("warning: %s and %s are two classes. If they are one, spell them alike.",
        Excerpt(first->second), Excerpt(name));
  }
  Say("%d classes: %s", classes.size(), ShortList(shown));
}

// Returns the class names sorted: numbers first, by value, and then the others alphabetically.
absl::StatusOr<Labels> SortedNames(std::vector<ClassCount> classes) {
  if (classes.size() == 1) {
    return BadInput(
        "%s: every label is %s. Training needs two classes at least; check --label-column.",
        classes[0].where, Excerpt(classes[0].name));
  }
  std::ranges::sort(classes, {}, &ClassCount::name);
  std::ranges::stable_sort(classes, {}, [](const ClassCount& c) { return NumberIn(c.name); });
  SayClasses(classes);
  Labels labels;
  std::ranges::transform(classes, std::back_inserter(labels), &ClassCount::name);
  return labels;
}

// Returns the TaskInfo for a head whose outputs are `labels`, after checking that the model can
// read the items and that each of their classes is among the labels.
absl::StatusOr<TaskInfo> Fit(const ItemSurvey& items, const ModelConfig& model,
                             const Labels& labels, bool trained_elsewhere) {
  if (items.pairs && model.type_vocab_size() == 1) {
    return BadInput(
        "the task has pairs, but the model has only one token type. Use another model.");
  }
  if (absl::StrJoin(labels, "").size() > kMaxClassNameBytes) {
    return BadInput("the names of its classes pass %s in all, which is the limit. Shorten them.",
                    HumanBytes(kMaxClassNameBytes));
  }
  TaskInfo task;
  task.set_task(items.task);
  task.mutable_labels()->Assign(labels.begin(), labels.end());
  task.set_pairs(items.pairs);
  task.set_numbered_labels(trained_elsewhere);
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
  absl::StatusOr<TaskInfo> task = Fit(items, model, own, /*trained_elsewhere=*/true);
  if (class_order.empty()) return task;
  // Names that match are kept, unless they are only LABEL_n: --class-order overrides those.
  const auto is_unnamed = [](const std::string& name) { return name.starts_with("LABEL_"); };
  if (task.ok() && (own.empty() || !std::ranges::all_of(own, is_unnamed))) return task;
  if (class_order.size() != own.size() ||
      std::set(class_order.begin(), class_order.end()).size() != own.size()) {
    return BadInput("it has %d classes, so --class-order needs %d different names", own.size(),
                    own.size());
  }
  return Fit(items, model, class_order, /*trained_elsewhere=*/true);
}

absl::StatusOr<TaskInfo> FitTaskForTraining(const ItemSurvey& items, const ModelConfig& model) {
  const Names& names = SpecOf(items.task).classes;
  Labels labels(names.begin(), names.end());
  if (items.task == TASK_CLASSIFY) {
    ASSIGN_OR_RETURN(labels, SortedNames(items.classes));
  }
  const Labels own(model.labels().begin(), model.labels().end());
  return Fit(items, model, CanonicalNames(own) == CanonicalNames(labels) ? own : labels,
             /*trained_elsewhere=*/false);
}

absl::Status UnusedClassOrder() {
  return BadInput(
      "--class-order is only for a scored model or a teacher whose own names for its classes do "
      "not match the task's. Leave it out.");
}

}  // namespace drover
