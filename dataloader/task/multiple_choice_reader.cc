// Reads multiple-choice tasks (SWAG and RACE), in which the label is the index of the right choice.
#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "dataloader/formats/numbers.h"
#include "dataloader/task/fields.h"
#include "dataloader/task/task_reader.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// The tokens that a RACE option may keep when its article alone would fill the sequence.
constexpr size_t kRaceOptionTokens = 128;

// Parses a SWAG record. Each choice is the opening `sent2` followed by one of the endings.
absl::StatusOr<Item> ParseSwag(const Json& record) {
  Item item;
  ASSIGN_OR_RETURN(*item.mutable_text(), TextField(record, {"sent1"}));
  ASSIGN_OR_RETURN(const std::string opening, TextField(record, {"sent2"}));
  for (int i = 0; i < kChoices; ++i) {
    ASSIGN_OR_RETURN(const std::string ending, TextField(record, {absl::StrCat("ending", i)}));
    item.add_second_texts(absl::StrCat(opening, " ", ending));
  }
  if (const Json* label = FindField(record, "label")) {
    ASSIGN_OR_RETURN(*item.mutable_label(), AsLabel(*label));
  }
  return item;
}

// Parses one RACE question. Each choice is the question with an option in its blank ("_"), or with
// the option appended if it has no blank.
absl::StatusOr<Item> ParseRaceQuestion(const std::string& article, const Json& asked,
                                       const Json& options, const Json& right) {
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
  ASSIGN_OR_RETURN(*item.mutable_label(), AsLabel(right));
  return item;
}

// Parses a RACE record: an article with lists of questions, or Hugging Face's flat record with one.
absl::StatusOr<std::vector<Item>> ParseRace(const Json& record, bool has_labels) {
  ASSIGN_OR_RETURN(const std::string article, TextField(record, {"article"}));
  ASSIGN_OR_RETURN(const Json* questions, RequireField(record, {"question", "questions"}));
  ASSIGN_OR_RETURN(const Json* options, RequireField(record, {"options"}));
  const Json no_answers = questions->is_array() ? Json(Json::array_t(questions->size())) : Json();
  ASSIGN_OR_RETURN(const Json* answers,
                   has_labels ? RequireField(record, {"answer", "answers", "label"}) : &no_answers);
  std::vector<Item> items;
  if (!questions->is_array()) {
    ASSIGN_OR_RETURN(items.emplace_back(),
                     ParseRaceQuestion(article, *questions, *options, *answers));
    return items;
  }
  for (const Json* list : {options, answers}) {
    if (list->is_array() && list->size() == questions->size()) continue;
    return BadInput("it needs options and an answer for each of its %d questions. Repair it.",
                    questions->size());
  }
  for (size_t i = 0; i < questions->size(); ++i) {
    ASSIGN_OR_RETURN(items.emplace_back(),
                     ParseRaceQuestion(article, (*questions)[i], (*options)[i], (*answers)[i]));
  }
  return items;
}

// Joins a RACE article and an option. If they do not fit, the article loses its end, and a long
// option loses its start, where the question is.
Example JoinArticleAndOption(TokenSpan article, TokenSpan option, SequenceBuilder& builder) {
  const size_t budget = builder.max_text_tokens();
  if (article.size() + option.size() > budget) builder.MarkTruncated();
  const size_t option_limit =
      std::max(std::min(kRaceOptionTokens, budget / 2), budget - std::min(budget, article.size()));
  option = option.last(std::min(option.size(), option_limit));
  article = article.first(std::min(article.size(), budget - option.size()));
  return builder.Join(article, option);
}

class MultipleChoice final : public TaskReader {
  absl::Status Parse(const Record& record, const ParseContext& context) const override {
    const std::string id = IdOf(record.fields);
    if (context.task == TASK_SWAG)
      return context.emit(ParseSwag(record.fields), id, record.where());
    const absl::StatusOr<std::vector<Item>> items = ParseRace(record.fields, context.has_labels);
    if (!items.ok()) return context.emit(items.status(), "", record.where());
    // The questions on one article share its id, so each gets a suffix.
    const bool needs_suffix = !id.empty() && items->size() > 1;
    for (size_t i = 0; i < items->size(); ++i) {
      RETURN_IF_ERROR(
          context.emit((*items)[i], needs_suffix ? absl::StrCat(id, "-", i) : id, record.where()));
    }
    return absl::OkStatus();
  }

  // A file gives the right choice as 0 to 3 or as A to D.
  absl::Status ParseLabel(Item& item) const override {
    for (int i = 0; i < kChoices; ++i) {
      const std::string letter(1, static_cast<char>('A' + i));
      if (absl::EqualsIgnoreCase(item.label(), letter) || ParseNumber(item.label()) == i) {
        item.set_value(i);
        item.clear_label();
        return absl::OkStatus();
      }
    }
    return BadInput("the right choice is %s, but must be 0 to 3 or A to D. Repair the record.",
                    Excerpt(item.label()));
  }

  EncodedItem Encode(const Item& item, SequenceBuilder& builder) const override {
    const std::vector<TokenId> prompt = builder.Tokenize(item.text());
    EncodedItem encoded{.sequences_per_example = kChoices};
    for (const std::string& text : item.second_texts()) {
      const std::vector<TokenId> choice = builder.Tokenize(text);
      encoded.sequences.push_back(builder.task() == TASK_RACE
                                      ? JoinArticleAndOption(prompt, choice, builder)
                                      : builder.TruncateAndJoin(prompt, choice));
    }
    return encoded;
  }

  absl::Status AddLabels(const Item& item, const LabelIndex& /*classes*/,
                         EncodedItem& encoded) const override {
    encoded.SetLabel({.index = static_cast<int32_t>(item.value())});
    return absl::OkStatus();
  }

  std::string DescribeLabel(const Example& example, const TaskInfo& /*task*/,
                            const Tokenizer& /*tokenizer*/) const override {
    return absl::StrFormat("choice %d", example.label.index);
  }
};

}  // namespace

const TaskReader& MultipleChoiceReader() {
  static const MultipleChoice reader;
  return reader;
}

}  // namespace drover
