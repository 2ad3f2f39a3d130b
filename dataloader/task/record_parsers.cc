#include "dataloader/task/record_parsers.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "dataloader/task/fields.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

absl::StatusOr<Answer> LocateAnswer(const Json& text, const Json& start, std::string_view passage) {
  Answer answer;
  ASSIGN_OR_RETURN(*answer.mutable_text(), AsText(text, "an answer"));
  ASSIGN_OR_RETURN(const double characters, AsNumber(start, "answer_start"));
  std::string_view rest = passage;
  for (int64_t i = 0; i < std::llround(characters) && !rest.empty(); ++i) PopCharacter(rest);
  if (characters < 0 || Trim(answer.text()).empty() || !rest.starts_with(answer.text())) {
    return BadInput(
        "the answer %s is not at its answer_start of %.0f, where the passage has %s. Correct the "
        "offset, which counts characters from 0.",
        Excerpt(answer.text()), characters, Excerpt(rest));
  }
  answer.set_begin(std::ssize(passage) - std::ssize(rest));
  return answer;
}

// The texts and the offsets, as two lists.
absl::StatusOr<std::pair<Json, Json>> ListAnswers(const Json& question) {
  Json texts = Json::array();
  Json starts = Json::array();
  const Json* answers = FindField(question, "answers");
  if (answers != nullptr && answers->is_string()) {
    return BadInput("answers is the text %s, not a list. Save the set as JSONL or Parquet.",
                    Excerpt(answers->get<std::string>()));
  }
  if (answers != nullptr && answers->is_array()) {
    for (const Json& answer : *answers) {
      ASSIGN_OR_RETURN(const Json* text, RequireField(answer, {"text"}));
      ASSIGN_OR_RETURN(const Json* start, RequireField(answer, {"answer_start"}));
      texts.push_back(*text);
      starts.push_back(*start);
    }
    return std::pair(texts, starts);
  }
  ASSIGN_OR_RETURN(const Json* text,
                   RequireField(question, {"answers.text", "answer_text", "answer"}));
  ASSIGN_OR_RETURN(const Json* start,
                   RequireField(question, {"answers.answer_start", "answer_start"}));
  starts = AsList(*start);
  // A lone answer may itself look like a list.
  const bool lone =
      text->is_string() && *text != Json("") && starts.size() == 1 && starts[0] == *start;
  texts = lone ? Json::array({*text}) : AsList(*text);
  if (texts.empty() || texts.size() == starts.size()) return std::pair(texts, starts);
  return BadInput("it has %d answers, but %d offsets. Give one for each.", texts.size(),
                  starts.size());
}

absl::StatusOr<int> ParseChoice(const Json& value) {
  ASSIGN_OR_RETURN(const std::string text, AsText(value, "the right choice"));
  for (int i = 0; i < kChoices; ++i) {
    const std::string letter(1, static_cast<char>('A' + i));
    if (absl::EqualsIgnoreCase(Trim(text), letter) || AsNumber(value, "").value_or(-1) == i) {
      return i;
    }
  }
  return BadInput("the right choice is %s, but must be 0 to 3 or A to D. Repair the record.",
                  Excerpt(text));
}

absl::StatusOr<Item> RaceItem(const std::string& article, const Json& asked, const Json& options,
                              const Json& right) {
  Item item;
  item.set_text(article);
  ASSIGN_OR_RETURN(const std::string question, AsText(asked, "the question"));
  for (const Json& value : AsList(options)) {
    ASSIGN_OR_RETURN(const std::string option, AsText(value, "an option"));
    item.add_second_texts(absl::StrContains(question, '_')
                              ? absl::StrReplaceAll(question, {{"_", option}})
                              : absl::StrCat(question, " ", option));
  }
  if (item.second_texts_size() != kChoices) {
    return BadInput(
        "a question has %d options, but needs a JSON list of %d. Repair the record, or save the "
        "set as JSONL or Parquet.",
        item.second_texts_size(), kChoices);
  }
  ASSIGN_OR_RETURN(const int choice, ParseChoice(right));
  item.set_value(choice);
  return item;
}

}  // namespace

absl::StatusOr<Item> ParseRow(const Json& record, Task task, const Columns& columns) {
  Item item;
  ASSIGN_OR_RETURN(*item.mutable_text(), TextField(record, {columns.text}));
  if (!columns.pair.empty()) {
    ASSIGN_OR_RETURN(*item.add_second_texts(), TextField(record, {columns.pair}));
  }
  ASSIGN_OR_RETURN(const Json* label, RequireField(record, {columns.label}));
  if (SpecOf(task).head == HEAD_NUMBER) {
    ASSIGN_OR_RETURN(const double value, AsNumber(*label, "the label"));
    item.set_value(value);
    return item;
  }
  ASSIGN_OR_RETURN(const std::string text, AsText(*label, "the label"));
  std::string_view name = Trim(text);
  if (name.empty()) return BadInput("the label is empty. Fill it in, or remove the record.");
  // pandas writes whole numbers so once a column has had a gap.
  if (name.ends_with(".0") && AsNumber(*label, "").ok()) name.remove_suffix(2);
  item.set_label(name);
  return item;
}

absl::StatusOr<Item> ParseQuestion(const Json& question, const std::string& passage, Task task) {
  Item item;
  ASSIGN_OR_RETURN(*item.mutable_text(), TextField(question, {"question"}));
  if (Trim(passage).empty()) return BadInput("the passage is empty. Remove the record.");
  item.add_second_texts(passage);
  ASSIGN_OR_RETURN(const auto answers, ListAnswers(question));
  const Json* impossible = FindField(question, "is_impossible");
  for (size_t i = 0; i < answers.first.size() && (impossible == nullptr || *impossible != true);
       ++i) {
    ASSIGN_OR_RETURN(*item.add_answers(),
                     LocateAnswer(answers.first[i], answers.second[i], passage));
  }
  if (item.answers().empty() && task == TASK_SQUAD) {
    return BadInput("the question has no answer. Use --task squad2, which allows that.");
  }
  return item;
}

absl::StatusOr<Item> ParseSwag(const Json& record) {
  Item item;
  ASSIGN_OR_RETURN(*item.mutable_text(), TextField(record, {"sent1"}));
  ASSIGN_OR_RETURN(const std::string opening, TextField(record, {"sent2"}));
  for (int i = 0; i < kChoices; ++i) {
    ASSIGN_OR_RETURN(const std::string ending, TextField(record, {absl::StrCat("ending", i)}));
    item.add_second_texts(absl::StrCat(opening, " ", ending));
  }
  ASSIGN_OR_RETURN(const Json* label, RequireField(record, {"label"}));
  ASSIGN_OR_RETURN(const int choice, ParseChoice(*label));
  item.set_value(choice);
  return item;
}

absl::StatusOr<std::vector<Item>> ParseRace(const Json& record) {
  ASSIGN_OR_RETURN(const std::string article, TextField(record, {"article"}));
  ASSIGN_OR_RETURN(const Json* questions, RequireField(record, {"question", "questions"}));
  ASSIGN_OR_RETURN(const Json* options, RequireField(record, {"options"}));
  ASSIGN_OR_RETURN(const Json* answers, RequireField(record, {"answer", "answers", "label"}));
  std::vector<Item> items;
  if (!questions->is_array()) {
    ASSIGN_OR_RETURN(items.emplace_back(), RaceItem(article, *questions, *options, *answers));
    return items;
  }
  for (const Json* list : {options, answers}) {
    if (list->is_array() && list->size() == questions->size()) continue;
    return BadInput("it needs options and an answer for each of its %d questions. Repair it.",
                    questions->size());
  }
  for (size_t i = 0; i < questions->size(); ++i) {
    ASSIGN_OR_RETURN(items.emplace_back(),
                     RaceItem(article, (*questions)[i], (*options)[i], (*answers)[i]));
  }
  return items;
}

}  // namespace drover
