#include "dataloader/task/labels.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/console.h"
#include "common/job_values.h"
#include "dataloader/text/text_field.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

using Labels = std::vector<std::string>;

constexpr size_t kMostClasses = 10'000;

std::string Canonical(std::string_view name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{" ", "_"}, {"-", "_"}});
}

// Infinite if `name` is not a number.
double NumberIn(std::string_view name) {
  double number = 0;
  return absl::SimpleAtod(name, &number) && std::isfinite(number) ? number : INFINITY;
}

bool AreSameClasses(const Labels& labels, const ModelConfig& model) {
  return std::ranges::is_permutation(labels, model.labels(), {}, Canonical, Canonical);
}

// The counts show a mistyped label, which would otherwise be a class like any other.
void SayClasses(const Labels& labels, const std::map<std::string, int64_t>& counts) {
  std::vector<std::string> shown;
  std::map<std::string, std::string> by_canonical_name;
  for (const std::string& label : labels) {
    shown.push_back(absl::StrCat(Excerpt(label), " (", WithCommas(counts.at(label)), ")"));
    if (const auto [first, is_new] = by_canonical_name.emplace(Canonical(label), label); !is_new) {
      Say("warning: %s and %s are two classes. If they are one, spell them alike.",
          Excerpt(first->second), Excerpt(label));
    }
  }
  Say("%d classes: %s", labels.size(), ShortList(shown));
}

// Numbers first, by value.
absl::StatusOr<Labels> ClassesIn(const LabelledItems& items) {
  std::map<std::string, int64_t> counts;
  Labels labels;
  for (const Item& item : items.items()) {
    if (++counts[item.label()] == 1) labels.push_back(item.label());
    if (labels.size() <= kMostClasses) continue;
    return BadInput(
        "%s: there are more than %d classes, which is the limit. Check --label-column, "
        "or use --task regress.",
        item.where(), kMostClasses);
  }
  if (labels.size() == 1) {
    return BadInput(
        "%s: every label is %s. Training needs two classes at least; check --label-column.",
        items.items(0).where(), Excerpt(labels[0]));
  }
  std::ranges::sort(labels);
  std::ranges::stable_sort(labels, {}, NumberIn);
  SayClasses(labels, counts);
  return labels;
}

absl::StatusOr<TaskInfo> Fit(const LabelledItems& items, const ModelConfig& model, int length,
                             const Labels& labels) {
  TaskInfo task;
  task.set_task(items.task());
  task.mutable_labels()->Assign(labels.begin(), labels.end());
  task.set_length(length);
  task.set_pairs(!items.items(0).second_texts().empty());
  if (length > model.max_position_embeddings()) {
    return BadInput("the length is %d, but the model has only %d positions. Lower it.", length,
                    model.max_position_embeddings());
  }
  if (task.pairs() && model.type_vocab_size() == 1) {
    return BadInput(
        "the task has pairs, but the model has only one token type. Use another model.");
  }
  return task;
}

}  // namespace

absl::StatusOr<TaskInfo> FitTaskToHead(const LabelledItems& items, const ModelConfig& model,
                                       int length) {
  const Names& names = SpecOf(items.task()).labels;
  const Labels published(names.begin(), names.end());
  const Labels own(model.labels().begin(), model.labels().end());
  if (!published.empty() && published.size() != own.size()) {
    return BadInput(
        "it has %d classes, but %s has %d. Use a model that was fine-tuned for the task.",
        own.size(), NameOf(items.task()), published.size());
  }
  if (!published.empty() && !AreSameClasses(published, model)) {
    Say("warning: taking the model's classes (%s) to be, in that order: %s. If they are not, "
        "correct id2label in its config.json.",
        ListFields(own), absl::StrJoin(published, ", "));
  }
  ASSIGN_OR_RETURN(TaskInfo task, Fit(items, model, length, own));
  task.set_numbered_labels(true);
  return task;
}

absl::StatusOr<TaskInfo> FitTaskForTraining(const LabelledItems& items, const ModelConfig& model,
                                            int length) {
  const Names& names = SpecOf(items.task()).labels;
  Labels labels(names.begin(), names.end());
  if (items.task() == TASK_CLASSIFY) {
    ASSIGN_OR_RETURN(labels, ClassesIn(items));
  }
  if (AreSameClasses(labels, model)) labels.assign(model.labels().begin(), model.labels().end());
  return Fit(items, model, length, labels);
}

LabelIndex::LabelIndex(const TaskInfo& task)
    : names_(task.labels().begin(), task.labels().end()), published_(!IsUserDefined(task.task())) {
  const int count = task.labels_size();
  const Names& published = SpecOf(task.task()).labels;
  if (std::ssize(published) == count) {
    const bool by_name = std::ranges::is_permutation(published, names_, {}, Canonical, Canonical);
    for (int i = 0; i < count; ++i) {
      const auto named = std::ranges::find(names_, published[i], Canonical);
      by_spelling_[std::to_string(i)] = by_spelling_[std::string(published[i])] =
          by_name ? static_cast<int>(named - names_.begin()) : i;
    }
    names_.assign(published.begin(), published.end());
    return;
  }
  // Earlier spellings win.
  for (int i = 0; i < count; ++i) by_spelling_.emplace(names_[i], i);
  for (int i = 0; i < count; ++i) by_spelling_.emplace(Canonical(names_[i]), i);
  if (std::ranges::all_of(names_, [](auto& name) { return std::isinf(NumberIn(name)); }) &&
      task.numbered_labels()) {
    for (int i = 0; i < count; ++i) by_spelling_.emplace(std::to_string(i), i);
  }
}

absl::StatusOr<int> LabelIndex::Find(const Item& item) const {
  for (const std::string& spelling : {item.label(), Canonical(item.label())}) {
    if (const auto found = by_spelling_.find(spelling); found != by_spelling_.end()) {
      return found->second;
    }
  }
  if (names_[0] == "LABEL_0") {
    return BadInput(
        "%s: the label is %s, but the model's classes have no names. Name them in id2label of its "
        "config.json, or number the labels from 0.",
        item.where(), Excerpt(item.label()));
  }
  return BadInput("%s: the label %s %s: %s. Correct it, or remove the record.", item.where(),
                  Excerpt(item.label()),
                  published_ ? "is none of the task's" : "was not seen in training, which had",
                  ListFields(names_));
}

int LabelIndex::positive() const { return published_ ? by_spelling_.at("1") : 1; }

}  // namespace drover
