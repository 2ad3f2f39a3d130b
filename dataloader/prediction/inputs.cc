#include "dataloader/prediction/inputs.h"

#include <algorithm>
#include <utility>

#include "dataloader/formats/json_record.h"
#include "dataloader/task/fields.h"
#include "dataloader/task/task_reader.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

bool HasBlankText(const Item& item) {
  const auto is_blank = [](const std::string& text) { return Trim(text).empty(); };
  return is_blank(item.text()) || std::ranges::any_of(item.second_texts(), is_blank);
}

class InputFile {
 public:
  InputFile(const TaskReadOptions& reading, std::optional<bool> pairs, bool exact_fields,
            InputSummary& summary, const InputSink& sink)
      : task_(reading.task),
        columns_(task_, reading.columns, reading.header, ColumnFinder::Unlabelled{pairs}),
        rejections_(reading.options, summary.left_out),
        exact_fields_(exact_fields),
        summary_(summary),
        sink_(sink) {}

  absl::Status Read(const Path& file) {
    RecordHandler handler = columns_.MakeHandler();
    handler.take = std::bind_front(&InputFile::Take, this);
    handler.expansion = Expansion::kAny;
    RETURN_IF_ERROR(ReadRecords(file, rejections_, handler));
    if (columns_.chosen()) summary_.columns = columns_.chosen();
    return columns_.Finish(file);
  }

 private:
  absl::Status Take(const Record& record) {
    const Head head = SpecOf(task_).head;
    if (head == HEAD_SPAN &&
        (record.fields.contains("paragraphs") || record.fields.value("data", Json()).is_array())) {
      return TakeQuestions(record.fields, Json(), record);
    }
    return task_ == TASK_RACE ? TakeArticle(record) : Parse(record);
  }

  // Makes a record of each question in RACE's nested format, beside its article.
  absl::Status TakeArticle(const Record& article) {
    const Json questions = article.fields.value("questions", Json());
    const auto has_one_for_each = [&](const char* key) {
      const Json* list = FindField(article.fields, key);
      return list != nullptr && list->is_array() && list->size() == questions.size();
    };
    if (!questions.is_array() || !has_one_for_each("options")) return Parse(article);
    for (size_t i = 0; i < questions.size(); ++i) {
      Record question{.fields = article.fields, .file = article.file, .line = article.line};
      for (const auto& [list, single] :
           {std::pair("questions", "question"), std::pair("options", "options"),
            std::pair("answers", "answer")}) {
        if (!article.fields.contains(list) || !has_one_for_each(list)) continue;
        question.fields.erase(list);
        question.fields[single] = article.fields[list][i];
      }
      RETURN_IF_ERROR(Parse(question));
    }
    return absl::OkStatus();
  }

  // Whether the record's text, or its second text, is null or absent.
  bool LacksText(const Record& record) const {
    const std::optional<Columns>& columns = columns_.chosen();
    const auto lacks = [&](const std::string& name) {
      const Json* value = FindField(record.fields, name);
      return !name.empty() && (value == nullptr || value->is_null());
    };
    return columns && (lacks(columns->text) || lacks(columns->pair));
  }

  // Makes a record of each question in SQuAD's nested format, beside its passage `context`.
  absl::Status TakeQuestions(const Json& node, const Json& context, const Record& file) {
    for (const char* key : {"data", "paragraphs", "qas"}) {
      const Json* children = FindField(node, key);
      if (children == nullptr || !children->is_array()) continue;
      const Json passage = node.value("context", context);
      for (const Json& child : *children) RETURN_IF_ERROR(TakeQuestions(child, passage, file));
      return absl::OkStatus();
    }
    Record question{
        .fields = node.is_object() ? node : Json::object(), .file = file.file, .line = file.line};
    question.fields.erase("paragraphs");
    if (!question.fields.contains("context")) question.fields["context"] = context;
    return Take(question);
  }

  absl::Status Parse(const Record& record) {
    const auto emit = [&](absl::StatusOr<Item> item, const std::string& /*id*/,
                          const std::string& where) {
      if (LacksText(record)) return Emit(record, nullptr);
      if (!item.ok()) return rejections_.Reject(BadInput("%s: %s", where, item.status().message()));
      item->clear_label();
      item->set_where(where);
      return Emit(record, HasBlankText(*item) ? nullptr : &*item);
    };
    MovedAnswers no_answers;
    std::vector<std::string> no_classes;
    // A question with its passage, and two texts to compare, are read as any pair is.
    const Head head = SpecOf(task_).head;
    const Task parsed_as = head == HEAD_SPAN || head == HEAD_EMBEDDING ? TASK_CLASSIFY : task_;
    return ReaderOf(parsed_as).Parse(record, {.task = parsed_as,
                                              .columns = columns_,
                                              .rejections = rejections_,
                                              .moved_answers = no_answers,
                                              .declared_classes = no_classes,
                                              .has_labels = false,
                                              .emit = emit});
  }

  absl::Status Emit(const Record& record, const Item* item) {
    const bool is_columnar = record.class_names != nullptr;
    if (!is_columnar) return EmitFields(record.fields, record.text, item);
    if (!exact_fields_) return EmitFields(record.fields, "", item);
    // The record has flat columns, which suit finding its text but do not keep every value.
    if (!nested_records_) {
      ASSIGN_OR_RETURN(nested_records_, NestedRecords::Open(record.file));
    }
    ASSIGN_OR_RETURN(std::string json, nested_records_->Read(record.line));
    const absl::StatusOr<ParsedRecord> nested = parse_(json);
    if (!nested.ok()) return Annotate(nested.status(), record.where());
    return EmitFields(nested->fields, "", item);
  }

  absl::Status EmitFields(const Json& fields, std::string_view json, const Item* item) const {
    // Entities have offsets, so a record of words also gets the text that those count in.
    if (item != nullptr && !item->word_ends().empty() && !fields.contains("text")) {
      Json with_text = fields;
      with_text["text"] = item->text();
      return sink_({with_text, "", item});
    }
    return sink_({fields, json, item});
  }

  Task task_;
  ColumnFinder columns_;
  Rejections rejections_;
  bool exact_fields_;
  InputSummary& summary_;
  const InputSink& sink_;
  std::optional<NestedRecords> nested_records_;
  JsonTreeParser parse_ = MakeJsonTreeParser();
};

}  // namespace

absl::StatusOr<InputSummary> ReadInputs(std::span<const Path> files, const TaskReadOptions& reading,
                                        std::optional<bool> pairs, bool exact_fields,
                                        const InputSink& sink) {
  InputSummary summary;
  for (const Path& file : files)
    RETURN_IF_ERROR(InputFile(reading, pairs, exact_fields, summary, sink).Read(file));
  return summary;
}

}  // namespace drover
