// Reads extractive question answering (SQuAD), in which the label is a span of a passage.
#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/str_cat.h"
#include "dataloader/task/answers.h"
#include "dataloader/task/fields.h"
#include "dataloader/task/task_reader.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// The most tokens between the starts of two windows on a passage. BERT calls it doc_stride.
constexpr int64_t kWindowStride = 128;

// Returns a question's answer texts and their character offsets, as two JSON lists. Accepts SQuAD's
// list of objects, Hugging Face's object of two lists, and flat columns.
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
  // Text with a single offset is one answer, even if it looks like a JSON list, as "[1]" does.
  const bool lone =
      text->is_string() && *text != Json("") && starts.size() == 1 && starts[0] == *start;
  texts = lone ? Json::array({*text}) : AsList(*text);
  if (texts.empty() || texts.size() == starts.size()) return std::pair(texts, starts);
  return BadInput("it has %d answers, but %d offsets. Give one for each.", texts.size(),
                  starts.size());
}

// Parses one question, whose passage is the "context" of `paragraph`. In a flat record, `question`
// and `paragraph` are the same object. Returns nullopt if none of its answers is in the passage.
absl::StatusOr<std::optional<Item>> ParseQuestion(const Json& question, const Json& paragraph,
                                                  const ParseContext& context) {
  ASSIGN_OR_RETURN(const std::string passage, TextField(paragraph, {"context"}));
  Item item;
  ASSIGN_OR_RETURN(*item.mutable_text(), TextField(question, {"question"}));
  if (Trim(passage).empty()) return BadInput("the passage is empty. Remove the record.");
  item.add_second_texts(passage);
  ASSIGN_OR_RETURN(const auto answers, ListAnswers(question));
  const Json* impossible = FindField(question, "is_impossible");
  if (impossible != nullptr && impossible->is_discarded()) {  // Its value was not valid JSON.
    return BadInput("is_impossible must be true or false. Repair or remove the record.");
  }
  const bool allows_no_answer = SpecOf(context.task).allows_no_answer;
  int64_t absent = 0;
  for (size_t i = 0; i < answers.first.size() && (impossible == nullptr || *impossible != true);
       ++i) {
    const Json& given = answers.first[i];
    ASSIGN_OR_RETURN(const std::string text,
                     AsText(given.is_null() ? Json("") : given, "an answer"));
    ASSIGN_OR_RETURN(const double start, AsNumber(answers.second[i], "answer_start"));
    // Some sets give an unanswerable question one empty answer at the offset -1.
    if (allows_no_answer && text.empty() && start < 0) continue;
    if (std::optional<Answer> answer =
            LocateAnswer(text, std::llround(start), passage, context.moved_answers)) {
      *item.add_answers() = *std::move(answer);
    } else {
      ++absent;
    }
  }
  if (absent > 0 && item.answers().empty()) return std::nullopt;
  if (absent > 0) context.rejections.CountDropped("further_answers_not_in_the_passage", absent);
  if (item.answers().empty() && !allows_no_answer) {
    return BadInput(
        "the question has no answer. Use --task squad2, which allows that. If no question has one, "
        "the file has no labels, and is only for `drover predict`.");
  }
  return item;
}

absl::Status EmitQuestion(const Json& question, const Json& paragraph, const std::string& id,
                          const std::string& where, const ParseContext& context) {
  absl::StatusOr<std::optional<Item>> item = ParseQuestion(question, paragraph, context);
  if (!item.ok()) return context.emit(item.status(), id, where);
  if (item->has_value()) return context.emit(**std::move(item), id, where);
  context.rejections.CountDropped(kQuestionsLeftOut);
  return absl::OkStatus();
}

// Finds the line of each question in a SQuAD file, for error messages. The whole file is a single
// record, so the record's own line would not help.
class QuestionLocator {
 public:
  explicit QuestionLocator(const Record& record)
      : record_(record), rest_(record.text), line_(record.line) {}

  // Advances to the next "question" key in the file. Returns its "file:line", with `id` if any.
  std::string Next(const std::string& id) {
    constexpr std::string_view kKey = "\"question\"";
    for (size_t at = rest_.find(kKey); at != std::string_view::npos; at = rest_.find(kKey)) {
      line_ += std::ranges::count(rest_.substr(0, at), '\n');
      rest_.remove_prefix(at + kKey.size());
      if (Trim(rest_).starts_with(":")) break;
    }
    return absl::StrCat(record_.file, ":", line_, id.empty() ? "" : ", question " + Excerpt(id));
  }

 private:
  const Record& record_;
  std::string_view rest_;
  int64_t line_;
};

// Emits every question in SQuAD's nested format: articles have "paragraphs", which have "qas".
absl::Status ParseArticles(const Json& articles, const Record& record,
                           const ParseContext& context) {
  QuestionLocator locator(record);
  const auto emit = [&](const Json& question, const Json& paragraph) {
    const std::string id = IdOf(question);
    return EmitQuestion(question, paragraph, id, locator.Next(id), context);
  };
  for (const Json& article : articles) {
    const Json* paragraphs = FindField(article, "paragraphs");
    if (paragraphs == nullptr) {  // The list holds Hugging Face's flat records, not articles.
      RETURN_IF_ERROR(emit(article, article));
      continue;
    }
    for (const Json& paragraph : *paragraphs) {
      const absl::StatusOr<const Json*> questions = RequireField(paragraph, {"qas"});
      if (!questions.ok()) {
        RETURN_IF_ERROR(context.emit(questions.status(), "", record.where()));
        continue;
      }
      for (const Json& question : **questions) RETURN_IF_ERROR(emit(question, paragraph));
    }
  }
  return absl::OkStatus();
}

// Returns the range of the passage's tokens that overlap `answer`, given each token's byte range.
Range TokensOf(const Answer& answer, const std::vector<Range>& offsets) {
  const int64_t end = answer.begin() + std::ssize(answer.text());
  return {std::ranges::upper_bound(offsets, answer.begin(), {}, &Range::end) - offsets.begin(),
          std::ranges::lower_bound(offsets, end, {}, &Range::begin) - offsets.begin()};
}

class QuestionAnswering final : public TaskReader {
  absl::Status Parse(const Record& record, const ParseContext& context) const override {
    const Json& fields = record.fields;
    if (fields.contains("data")) return ParseArticles(fields["data"], record, context);
    if (fields.contains("paragraphs")) return ParseArticles(Json::array({fields}), record, context);
    return EmitQuestion(fields, fields, IdOf(fields), record.where(), context);
  }

  // A passage is never truncated. It is cut into overlapping windows, and each window follows the
  // question in a sequence of its own.
  EncodedItem Encode(const Item& item, SequenceBuilder& builder) const override {
    const TokensWithOffsets& passage = builder.TokenizeWithOffsets(item.second_texts(0));
    const int64_t tokens = std::ssize(passage.ids);
    std::vector<TokenId> question = builder.Tokenize(item.text());
    // The question may take half of a sequence, or more if the whole passage still fits.
    const int64_t budget = builder.max_text_tokens();
    if (const int64_t limit = std::max(budget / 2, budget - tokens); std::ssize(question) > limit) {
      question.resize(limit);
      builder.MarkTruncated();
    }

    EncodedItem encoded{.offsets = passage.offsets,
                        .passage_begin = builder.SecondTextBegin(question)};
    const int64_t window_size = budget - std::ssize(question);
    for (Range window; window.end < tokens || encoded.windows.empty();
         window.begin += std::min(kWindowStride, CeilDiv(window_size, 2))) {
      window.end = std::min(window.begin + window_size, tokens);
      encoded.windows.push_back(window);
      encoded.sequences.push_back(
          builder.Join(question, std::span(passage.ids).subspan(window.begin, window.size())));
    }
    return encoded;
  }

  // Training uses the item's first answer. A window that lacks any part of that answer keeps the
  // label 0, the position of [CLS], which means "no answer".
  absl::Status AddLabels(const Item& item, const LabelIndex& /*classes*/,
                         EncodedItem& encoded) const override {
    if (item.answers().empty()) return absl::OkStatus();
    const Range answer = TokensOf(item.answers(0), encoded.offsets);
    for (size_t i = 0; i < encoded.windows.size(); ++i) {
      const Range& window = encoded.windows[i];
      if (answer.size() <= 0 || answer.begin < window.begin || answer.end > window.end) continue;
      Example& sequence = encoded.sequences[i];
      const int64_t shift = encoded.passage_begin - window.begin;
      sequence.label = {.index = static_cast<int32_t>(answer.begin + shift),
                        .last = static_cast<int32_t>(answer.end - 1 + shift)};
    }
    return absl::OkStatus();
  }

  std::string DescribeLabel(const Example& example, const TaskInfo& /*task*/,
                            const Tokenizer& tokenizer) const override {
    const Label& label = example.label;
    return tokenizer.Decode(
        std::span(example.ids).subspan(label.index, label.last + 1 - label.index));
  }

  std::string_view truncated_noun() const override { return "questions"; }
};

}  // namespace

const TaskReader& SpanReader() {
  static const QuestionAnswering reader;
  return reader;
}

}  // namespace drover
