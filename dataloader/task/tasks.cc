#include "dataloader/task/tasks.h"

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/job/job_values.h"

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
  // By Task.
  static const std::array<TaskSpec, Task_ARRAYSIZE> specs = {{
      // classify
      {.text = text,
       .pair = pair,
       .label = {"label", "labels", "gold_label", "class", "category", "target", "sentiment", "y"}},
      // regress
      {.head = HEAD_NUMBER,
       .text = text,
       .pair = pair,
       .label = {"label", "labels", "score", "target", "value", "rating", "y"}},
      // cola
      {.labels = {"unacceptable", "acceptable"},
       .text = {"sentence", "text", "4"},
       .label = {"label", "2"}},
      // sst2
      {.labels = {"negative", "positive"}, .text = {"sentence", "text"}, .label = {"label"}},
      // mrpc
      {.labels = {"not_equivalent", "equivalent"},
       .text = {"#1 String", "sentence1", "text1"},
       .pair = {"#2 String", "sentence2", "text2"},
       .label = {"Quality", "label"}},
      // stsb
      {.head = HEAD_NUMBER,
       .text = {"sentence1", "text1"},
       .pair = {"sentence2", "text2"},
       .label = {"score", "label"}},
      // qqp
      {.labels = {"not_duplicate", "duplicate"},
       .text = {"question1", "text1"},
       .pair = {"question2", "text2"},
       .label = {"is_duplicate", "label"}},
      // mnli
      {.labels = {"entailment", "neutral", "contradiction"},
       .text = {"sentence1", "premise", "text1", "context.0"},
       .pair = {"sentence2", "hypothesis", "text2", "context.1"},
       .label = {"gold_label", "label", "answer.0"}},
      // qnli
      {.labels = entails,
       .text = {"question", "text1"},
       .pair = {"sentence", "text2"},
       .label = {"label"}},
      // rte
      {.labels = entails,
       .text = {"sentence1", "premise", "text1"},
       .pair = {"sentence2", "hypothesis", "text2"},
       .label = {"label"}},
      // wnli
      {.labels = {"not_entailment", "entailment"},
       .text = {"sentence1", "text1"},
       .pair = {"sentence2", "text2"},
       .label = {"label"}},
      {.head = HEAD_SPAN},    // squad
      {.head = HEAD_SPAN},    // squad2
      {.head = HEAD_CHOICE},  // swag
      {.head = HEAD_CHOICE},  // race
  }};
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
