#include "dataloader/task/read_items.h"

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/console.h"
#include "common/job/job_values.h"
#include "dataloader/formats/corpus.h"
#include "dataloader/formats/records.h"
#include "dataloader/task/fields.h"
#include "dataloader/task/label_checks.h"
#include "dataloader/task/label_rules.h"
#include "dataloader/task/task_reader.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// The state of one pass over all the files of a set.
struct ReadPass {
  const LabelRules& rules;
  ItemSink sink;
  // If not null, receives every item with its label as the file spells it, in place of `sink`.
  LabelCensus* census = nullptr;
  MovedAnswers moved_answers;
  std::optional<Columns> columns;  // Those of the latest file.
  CorpusSummary summary;
  int file = 0;  // The index of the file being read.
  int64_t records = 0;
  int64_t items = 0;
  int64_t bytes = 0;
  bool has_text = false;  // Whether any item's first text is not blank.
  int second_texts = 0;   // How many second texts the first item had. All items must agree.
  bool scored = false;    // They must agree on this too.
};

// Returns the end of the error for a label that cannot be parsed, if its row may be a header.
std::string_view HintFor(HeaderDoubt doubt) {
  if (doubt == HeaderDoubt::kHeader) {
    return " If this row is a header, give --header, and otherwise --no-header.";
  }
  return doubt == HeaderDoubt::kSecondHeader ? " If this is a second header row, remove it." : "";
}

// Parses one file, checks its items, and passes them to the sink of `pass`.
class FileReader {
 public:
  FileReader(const TaskReadOptions& reading, ReadPass& pass)
      : reading_(reading),
        rejections_(reading.options, pass.summary),
        pass_(pass),
        columns_(reading.task, reading.columns, reading.header) {}

  absl::Status Read(const Path& file) {
    const TaskReader& reader = ReaderOf(reading_.task);
    std::vector<std::string> declared_classes = reading_.labels.names;
    const ParseContext context{.task = reading_.task,
                               .columns = columns_,
                               .rejections = rejections_,
                               .moved_answers = pass_.moved_answers,
                               .declared_classes = declared_classes,
                               .emit = std::bind_front(&FileReader::Add, this)};
    RecordHandler handler = columns_.MakeHandler();
    handler.take = [&](const Record& record) { return reader.Parse(record, context); };
    RETURN_IF_ERROR(ReadRecords(file, rejections_, handler));
    if (columns_.chosen()) pass_.columns = columns_.chosen();
    if (pass_.census != nullptr) pass_.census->Declare(declared_classes);
    return columns_.Finish(file);
  }

 private:
  // Passes a parsed item to the sink, or rejects a malformed one. A column that even the file's
  // first item lacks means the wrong file or the wrong task, so --skip-bad does not skip that
  // error.
  absl::Status Add(absl::StatusOr<Item> item, const std::string& id, const std::string& where) {
    const bool is_first = std::exchange(is_first_, false);
    if (IsMissingField(item.status())) {
      const absl::Status missing = BadInput("%s: %s --task %s needs it.", where,
                                            item.status().message(), NameOf(reading_.task));
      return is_first ? missing : rejections_.Reject(missing);
    }
    if (!item.ok()) return rejections_.Reject(Annotate(item.status(), where));
    item->set_where(where);
    if (++pass_.records % 1024 == 0) ShowProgress("reading " + where);
    if (pass_.records > kMaxLabelledLines) return TooLargeSet(where);
    const HeaderDoubt doubt = is_first ? columns_.header_doubt() : HeaderDoubt::kNone;
    if (pass_.census != nullptr) return pass_.census->Add(*item, doubt);

    const absl::StatusOr<bool> has_label = pass_.rules.Apply(*item);
    if (!has_label.ok()) return rejections_.Reject(Annotate(has_label.status(), where));
    if (!*has_label) {
      const bool lacks_consensus =
          !item->label().empty() && item->label() == SpecOf(reading_.task).no_consensus_label;
      rejections_.CountDropped(lacks_consensus ? "pairs_without_an_agreed_label"
                                               : "rows_without_a_label");
      return absl::OkStatus();
    }
    if (const absl::Status parsed = ReaderOf(reading_.task).ParseLabel(*item); !parsed.ok()) {
      return rejections_.Reject(BadInput("%s: %s%s", where, parsed.message(), HintFor(doubt)));
    }
    item->set_id(id.empty() ? std::to_string(pass_.items) : id);
    return Emit(*item);
  }

  // Passes a labelled item to the sink, if it fits with those before it.
  absl::Status Emit(Item& item) {
    if (pass_.items == 0) {
      pass_.second_texts = item.second_texts_size();
      pass_.scored = item.scored();
    }
    if (pass_.scored != item.scored()) {
      return BadInput("%s: only one of this file and the first has scores. Give files of one kind.",
                      item.where());
    }
    if (pass_.second_texts != item.second_texts_size()) {
      return BadInput(
          "%s: only one of this file and the first has pairs. Give --text-column, and "
          "--pair-column for pairs.",
          item.where());
    }
    pass_.bytes += static_cast<int64_t>(item.ByteSizeLong() - item.where().size());
    if (pass_.bytes > kMaxLabelledBytes) return TooLargeSet(item.where());
    item.set_file(pass_.file);
    ++pass_.items;
    pass_.has_text = pass_.has_text || !Trim(item.text()).empty();
    return pass_.sink(item);
  }

  const TaskReadOptions& reading_;
  Rejections rejections_;
  ReadPass& pass_;
  ColumnFinder columns_;
  bool is_first_ = true;
};

absl::Status ReadFiles(const LabelledFiles& set, const TaskReadOptions& reading, ReadPass& pass) {
  for (const Path& file : set.files) {
    RETURN_IF_ERROR(FileReader(reading, pass).Read(file));
    ++pass.file;
  }
  ClearProgress();
  return absl::OkStatus();
}

// Counts the labels of a set. Questions have answers instead, so their files are not read.
absl::StatusOr<LabelCensus> TakeCensus(const LabelledFiles& set, const TaskReadOptions& reading) {
  LabelCensus census{.task = reading.task, .options = reading.labels};
  if (SpecOf(reading.task).head == HEAD_SPAN) return census;
  const LabelRules no_rules;
  ReadPass pass{.rules = no_rules, .census = &census};
  absl::Status read = ReadFiles(set, reading, pass);
  if (read.ok()) return census;
  // Lists of classes have so many combinations that they are the likely cause of too many classes.
  if (census.labels.classes().size() > kMaxClasses) RETURN_IF_ERROR(CheckLabelsAreNotLists(census));
  return read;
}

absl::Status ReadAll(const LabelledFiles& set, const TaskReadOptions& reading,
                     const LabelRules& rules, const ItemSink& sink, bool is_first_pass) {
  ReadPass pass{.rules = rules, .sink = sink};
  if (set.metadata_files > 0) {
    (*pass.summary.mutable_dropped())["metadata_files"] = set.metadata_files;
  }
  RETURN_IF_ERROR(ReadFiles(set, reading, pass));
  const std::string input = set.input.string();
  if (is_first_pass) {
    PrintDropped(input, pass.summary);
    rules.Report(input);
  }
  if (pass.items == 0 && pass.summary.dropped().contains(kQuestionsLeftOut)) {
    return BadInput(
        "%s has no labels: each answer is empty or not in its passage. Training and scoring need "
        "answers that are copied from the passage.",
        input);
  }
  if (pass.items == 0) {
    return BadInput("%s has no examples. Give a file with a header and rows, or JSON records.",
                    input);
  }
  if (!pass.has_text && pass.columns) {
    return BadInput("%s: the column %s is empty in every row. Name the text with --text-column.",
                    input, Excerpt(pass.columns->text));
  }
  if (!is_first_pass) return absl::OkStatus();
  if (const auto [count, farthest] = pass.moved_answers; count > 0) {
    Say("%s: answers moved from their answer_start to their nearest occurrence: %s, by up to %s "
        "characters",
        input, WithCommas(count), WithCommas(farthest));
  }
  Say("%s: %s examples%s", input, WithCommas(pass.items),
      pass.columns ? ", with " + Describe(*pass.columns) : "");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ItemStream> OpenItems(const LabelledFiles& set, const TaskReadOptions& reading) {
  RETURN_IF_ERROR(CheckTextSize(set, reading.options));
  ASSIGN_OR_RETURN(const LabelCensus census, TakeCensus(set, reading));
  ASSIGN_OR_RETURN(const LabelRules rules, LabelRules::Decide(census, set.input.string()));
  // Copies of the stream share the flag, so that only one of them prints.
  const auto for_each = [set, reading, rules,
                         is_first_pass = std::make_shared<bool>(true)](const ItemSink& sink) {
    return ReadAll(set, reading, rules, sink, std::exchange(*is_first_pass, false));
  };
  return ItemStream{.task = reading.task,
                    .files = {set.files.begin(), set.files.end()},
                    .for_each = for_each,
                    .declared_classes = census.declared_classes};
}

absl::StatusOr<LabelledItems> ReadItems(const Path& input, const TaskReadOptions& reading) {
  ASSIGN_OR_RETURN(const LabelledFiles set, ListLabelledFiles(input));
  ASSIGN_OR_RETURN(const ItemStream stream, OpenItems(set, reading));
  return CollectItems(stream);
}

}  // namespace drover
