#include "dataloader/task/tasks.h"

#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/job/job_values.h"

namespace drover {
namespace {

const std::map<Task, TaskSpec>& TaskTable() {
  static const Names usual_text = {"text",   "sentence", "sentence1", "text1",
                                   "text_a", "premise",  "question1"};
  static const Names usual_pair = {"sentence2", "text2",      "text_b",
                                   "text_pair", "hypothesis", "question2"};
  static const std::map<Task, TaskSpec> table = {
      {TASK_CLASSIFY,
       {.text_columns = usual_text,
        .pair_columns = usual_pair,
        .label_columns = {"label", "labels", "gold_label", "class", "category", "target",
                          "sentiment", "y"}}},
      {TASK_REGRESS,
       {.head = HEAD_NUMBER,
        .text_columns = usual_text,
        .pair_columns = usual_pair,
        .label_columns = {"label", "labels", "score", "target", "value", "rating", "y"}}},
      {TASK_TOKENS,
       {.head = HEAD_TOKENS,
        .text_columns = {"tokens", "words", "token", "word", "text", "sentence"},
        .label_columns = {"ner_tags", "tags", "labels", "ner", "tag", "label", "upos", "pos_tags",
                          "pos"}}},
      {TASK_MULTILABEL,
       {.head = HEAD_MULTILABEL,
        .text_columns = usual_text,
        .pair_columns = usual_pair,
        .label_columns = {"labels", "label", "tags", "classes", "categories", "topics"}}},
      {TASK_EMBED,
       {.head = HEAD_EMBEDDING,
        .text_columns = {"anchor", "query", "question", "sentence1", "text1", "text_a", "question1",
                         "premise", "text", "sentence"},
        .pair_columns = {"positive", "passage", "answer", "document", "context", "sentence2",
                         "text2", "text_b", "text_pair", "question2", "hypothesis"},
        .label_columns = {"score", "similarity", "similarity_score"},
        .negative_columns = {"negative"}}},
      // CoLA's original files have no header, so their columns are known by number.
      {TASK_COLA,
       {.classes = {"unacceptable", "acceptable"},
        .text_columns = {"sentence", "text", "4"},
        .label_columns = {"label", "2"}}},
      {TASK_SST2,
       {.classes = {"negative", "positive"},
        .text_columns = {"sentence", "text"},
        .label_columns = {"label"}}},
      {TASK_MRPC,
       {.classes = {"not_equivalent", "equivalent"},
        .text_columns = {"#1 String", "sentence1", "text1"},
        .pair_columns = {"#2 String", "sentence2", "text2"},
        .label_columns = {"Quality", "label"}}},
      {TASK_STSB,
       {.head = HEAD_NUMBER,
        .text_columns = {"sentence1", "text1"},
        .pair_columns = {"sentence2", "text2"},
        .label_columns = {"score", "label"}}},
      {TASK_QQP,
       {.classes = {"not_duplicate", "duplicate"},
        .text_columns = {"question1", "text1"},
        .pair_columns = {"question2", "text2"},
        .label_columns = {"is_duplicate", "label"}}},
      {TASK_MNLI,
       {.classes = {"entailment", "neutral", "contradiction"},
        .text_columns = {"sentence1", "premise", "text1"},
        .pair_columns = {"sentence2", "hypothesis", "text2"},
        .label_columns = {"gold_label", "label"},
        .no_consensus_label = "-"}},
      {TASK_QNLI,
       {.classes = {"entailment", "not_entailment"},
        .text_columns = {"question", "text1"},
        .pair_columns = {"sentence", "text2"},
        .label_columns = {"label"}}},
      {TASK_RTE,
       {.classes = {"entailment", "not_entailment"},
        .text_columns = {"sentence1", "premise", "text1"},
        .pair_columns = {"sentence2", "hypothesis", "text2"},
        .label_columns = {"label"}}},
      {TASK_WNLI,
       {.classes = {"not_entailment", "entailment"},
        .text_columns = {"sentence1", "text1"},
        .pair_columns = {"sentence2", "text2"},
        .label_columns = {"label"}}},
      {TASK_SQUAD, {.head = HEAD_SPAN}},
      {TASK_SQUAD2, {.head = HEAD_SPAN, .allows_no_answer = true}},
      {TASK_SWAG, {.head = HEAD_CHOICE}},
      {TASK_RACE, {.head = HEAD_CHOICE}},
  };
  return table;
}

}  // namespace

const TaskSpec& SpecOf(Task task) { return TaskTable().at(task); }

absl::StatusOr<Task> ParseTask(std::string_view name) {
  for (const auto& [task, spec] : TaskTable()) {
    if (absl::EqualsIgnoreCase(name, NameOf(task))) return task;
  }
  return BadInput("--task is '%s', but must be one of: %s", name, TaskNames());
}

std::string TaskNames() {
  std::vector<std::string> names;
  for (const auto& [task, spec] : TaskTable()) names.push_back(NameOf(task));
  return absl::StrJoin(names, ", ");
}

}  // namespace drover
