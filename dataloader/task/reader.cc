#include "dataloader/task/reader.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "common/console.h"
#include "common/job/job_values.h"
#include "dataloader/formats/corpus.h"
#include "dataloader/formats/records.h"
#include "dataloader/task/fields.h"
#include "dataloader/task/record_parsers.h"
#include "dataloader/task/spare_columns.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

std::string IdOf(const Json& record) {
  return TextField(record, {"id", "idx", "index", "example_id"}).value_or("");
}

// Follows the questions through a SQuAD file, which is one record however many lines it has.
class QuestionFinder {
 public:
  explicit QuestionFinder(const Record& record)
      : record_(record), rest_(record.text), line_(record.line) {}

  std::string NextPlace(const std::string& id) {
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

// One pass over all the files of a set.
struct Pass {
  const ItemSink& sink;
  CorpusSummary summary;
  int file = 0;
  int64_t items = 0;
  int64_t bytes = 0;
  int second_texts = 0;  // Of each item.
};

// Passes on the items of one file.
class FileReader {
 public:
  FileReader(const TaskReading& reading, Pass& pass)
      : reading_(reading), rejections_(reading.options, pass.summary), pass_(pass) {}

  absl::Status Read(const Path& file) {
    RETURN_IF_ERROR(ReadRecords(
        file, rejections_,
        {.is_header =
             [&](const Row& row) { return IsHeader(row, reading_.task, reading_.columns); },
         .take = [&](const Record& record) { return Take(record); }}));
    return spare_ ? Annotate(spare_->Check(), file.string()) : absl::OkStatus();
  }

  const std::optional<Columns>& columns() const { return columns_; }

 private:
  absl::Status Take(const Record& record) {
    const Json& fields = record.fields;
    if (SpecOf(reading_.task).head == HEAD_SPAN) {
      if (fields.contains("data")) return TakeArticles(fields["data"], record);
      if (fields.contains("paragraphs")) return TakeArticles(Json::array({fields}), record);
      return Add(Question(fields, fields), IdOf(fields), record.where());
    }
    if (reading_.task == TASK_SWAG) return Add(ParseSwag(fields), IdOf(fields), record.where());
    if (reading_.task == TASK_RACE) {
      const absl::StatusOr<std::vector<Item>> items = ParseRace(fields);
      if (!items.ok()) return Add(items.status(), "", record.where());
      const std::string id = IdOf(fields);
      for (size_t i = 0; i < items->size(); ++i) {
        const bool shared = !id.empty() && items->size() > 1;
        RETURN_IF_ERROR(Add((*items)[i], shared ? absl::StrCat(id, "-", i) : id, record.where()));
      }
      return absl::OkStatus();
    }
    if (!columns_) {
      const absl::StatusOr<Columns> chosen = ChooseColumns(fields, reading_.task, reading_.columns);
      if (!chosen.ok()) return Annotate(chosen.status(), record.where());
      columns_ = *chosen;
      if (IsUserDefined(reading_.task) && reading_.columns.text.empty()) spare_.emplace(*chosen);
    }
    if (spare_) RETURN_IF_ERROR(Annotate(spare_->Add(fields), record.file));
    return Add(ParseRow(fields, reading_.task, *columns_), IdOf(fields), record.where());
  }

  absl::StatusOr<Item> Question(const Json& question, const Json& paragraph) const {
    ASSIGN_OR_RETURN(const std::string passage, TextField(paragraph, {"context"}));
    return ParseQuestion(question, passage, reading_.task);
  }

  absl::Status TakeArticles(const Json& articles, const Record& record) {
    QuestionFinder finder(record);
    const auto take = [&](const Json& question, const Json& paragraph) {
      return Add(Question(question, paragraph), IdOf(question), finder.NextPlace(IdOf(question)));
    };
    for (const Json& article : articles) {
      const Json* paragraphs = FindField(article, "paragraphs");
      if (paragraphs == nullptr) {  // Hugging Face's flat records, in a list.
        RETURN_IF_ERROR(take(article, article));
        continue;
      }
      for (const Json& paragraph : *paragraphs) {
        const absl::StatusOr<const Json*> questions = RequireField(paragraph, {"qas"});
        if (!questions.ok()) {
          RETURN_IF_ERROR(Add(questions.status(), "", record.where()));
          continue;
        }
        for (const Json& question : **questions) RETURN_IF_ERROR(take(question, paragraph));
      }
    }
    return absl::OkStatus();
  }

  // A column that even the first record lacks means the wrong file or task, and is never skipped.
  absl::Status Add(absl::StatusOr<Item> item, const std::string& id, const std::string& where) {
    const bool is_first = std::exchange(is_first_, false);
    if (absl::IsNotFound(item.status())) {
      const absl::Status missing = BadInput("%s: %s --task %s needs it.", where,
                                            item.status().message(), NameOf(reading_.task));
      return is_first ? missing : rejections_.Reject(missing);
    }
    if (!item.ok()) return rejections_.Reject(Annotate(item.status(), where));
    if (reading_.task == TASK_MNLI && item->label() == "-") {
      rejections_.CountDropped("pairs_without_an_agreed_label");
      return absl::OkStatus();
    }
    if (pass_.items == 0) pass_.second_texts = item->second_texts_size();
    if (pass_.second_texts != item->second_texts_size()) {
      return BadInput(
          "%s: only one of this file and the first has pairs. Give --text-column, and "
          "--pair-column for pairs.",
          where);
    }
    pass_.bytes += static_cast<int64_t>(item->ByteSizeLong());
    if (pass_.bytes > kMostLabelledBytes || pass_.items == kMostLabelledLines) {
      return TooLargeSet(where);
    }
    item->set_id(id.empty() ? std::to_string(pass_.items) : id);
    item->set_where(where);
    item->set_file(pass_.file);
    if (++pass_.items % 1024 == 0) ShowProgress("reading " + where);
    return pass_.sink(*item);
  }

  const TaskReading& reading_;
  Rejections rejections_;
  Pass& pass_;
  std::optional<Columns> columns_;
  std::optional<SpareColumns> spare_;  // Only if the user has left the choice of texts to Drover.
  bool is_first_ = true;
};

std::string Describe(const Columns& columns) {
  return absl::StrCat(
      ", with ", Excerpt(columns.text),
      columns.pair.empty() ? " as the text" : " and " + Excerpt(columns.pair) + " as the pair",
      " and ", Excerpt(columns.label), " as the label");
}

absl::Status ReadAll(const LabelledFiles& set, const TaskReading& reading, const ItemSink& sink,
                     bool is_first_pass) {
  Pass pass{sink};
  if (set.metadata_files > 0) {
    (*pass.summary.mutable_dropped())["metadata_files"] = set.metadata_files;
  }
  std::string columns;
  for (const Path& file : set.files) {
    FileReader reader(reading, pass);
    RETURN_IF_ERROR(reader.Read(file));
    if (reader.columns()) columns = Describe(*reader.columns());
    ++pass.file;
  }
  ClearProgress();
  const std::string input = set.input.string();
  if (is_first_pass) SayDropped(input, pass.summary);
  if (pass.items == 0) {
    return BadInput("%s has no examples. Give a file with a header and rows, or JSON records.",
                    input);
  }
  if (is_first_pass) Say("%s: %s examples%s", input, WithCommas(pass.items), columns);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ItemStream> OpenItems(const LabelledFiles& set, const TaskReading& reading) {
  RETURN_IF_ERROR(CheckTextSize(set, reading.options));
  return ItemStream{.task = reading.task,
                    .files = {set.files.begin(), set.files.end()},
                    .for_each = [set, reading, is_first_pass = true](const ItemSink& sink) mutable {
                      return ReadAll(set, reading, sink, std::exchange(is_first_pass, false));
                    }};
}

absl::StatusOr<LabelledItems> ReadItems(const Path& input, const TaskReading& reading) {
  ASSIGN_OR_RETURN(const LabelledFiles set, ListLabelledFiles(input));
  ASSIGN_OR_RETURN(const ItemStream stream, OpenItems(set, reading));
  return HoldItems(stream);
}

}  // namespace drover
