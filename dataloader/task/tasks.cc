#include "dataloader/task/tasks.h"

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/job_values.h"

namespace drover {
namespace {

std::vector<std::string> AllNames() {
  std::vector<std::string> names(Task_ARRAYSIZE);
  for (int i = 0; i < Task_ARRAYSIZE; ++i) names[i] = NameOf(static_cast<Task>(i));
  return names;
}

}  // namespace

const TaskSpec& SpecOf(Task task) {
  static const Names text = {"text",   "sentence", "sentence1", "text1",
                             "text_a", "premise",  "question1"};
  static const Names pair = {"sentence2", "text2",      "text_b",
                             "text_pair", "hypothesis", "question2"};
  static const Names entails = {"entailment", "not_entailment"};
  // clang-format off
  static const std::array<TaskSpec, Task_ARRAYSIZE> specs = {{
      /*classify*/ {HEAD_CLASSES, {}, text, pair, {"label", "labels", "gold_label", "class", "category", "target", "sentiment", "y"}},
      /*regress*/ {HEAD_NUMBER, {}, text, pair, {"label", "labels", "score", "target", "value", "rating", "y"}},
      /*cola*/ {HEAD_CLASSES, {"unacceptable", "acceptable"}, {"sentence", "text", "4"}, {}, {"label", "2"}},
      /*sst2*/ {HEAD_CLASSES, {"negative", "positive"}, {"sentence", "text"}, {}, {"label"}},
      /*mrpc*/ {HEAD_CLASSES, {"not_equivalent", "equivalent"}, {"#1 String", "sentence1", "text1"}, {"#2 String", "sentence2", "text2"}, {"Quality", "label"}},
      /*stsb*/ {HEAD_NUMBER, {}, {"sentence1", "text1"}, {"sentence2", "text2"}, {"score", "label"}},
      /*qqp*/ {HEAD_CLASSES, {"not_duplicate", "duplicate"}, {"question1", "text1"}, {"question2", "text2"}, {"is_duplicate", "label"}},
      /*mnli*/ {HEAD_CLASSES, {"entailment", "neutral", "contradiction"}, {"sentence1", "premise", "text1", "context.0"}, {"sentence2", "hypothesis", "text2", "context.1"}, {"gold_label", "label", "answer.0"}},
      /*qnli*/ {HEAD_CLASSES, entails, {"question", "text1"}, {"sentence", "text2"}, {"label"}},
      /*rte*/ {HEAD_CLASSES, entails, {"sentence1", "premise", "text1"}, {"sentence2", "hypothesis", "text2"}, {"label"}},
      /*wnli*/ {HEAD_CLASSES, {"not_entailment", "entailment"}, {"sentence1", "text1"}, {"sentence2", "text2"}, {"label"}},
      /*squad*/ {HEAD_SPAN}, /*squad2*/ {HEAD_SPAN}, /*swag*/ {HEAD_CHOICE}, /*race*/ {HEAD_CHOICE},
  }};
  // clang-format on
  return specs.at(task);
}

absl::StatusOr<Task> ParseTask(std::string_view name) {
  const std::vector<std::string> names = AllNames();
  const auto found =
      std::ranges::find(names, absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"-", ""}}));
  if (found != names.end()) return static_cast<Task>(found - names.begin());
  return BadInput("--task is '%s', but must be one of: %s", name, TaskNames());
}

std::string TaskNames() { return absl::StrJoin(AllNames(), ", "); }

}  // namespace drover
