#include "dataloader/task/read_items.h"

#include <functional>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/console.h"
#include "common/job/job_values.h"
#include "dataloader/formats/corpus.h"
#include "dataloader/formats/records.h"
#include "dataloader/task/fields.h"
#include "dataloader/task/task_reader.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// The state of one pass over all the files of a set.
struct ReadPass {
  const ItemSink& sink;
  CorpusSummary summary;
  int file = 0;  // The index of the file being read.
  int64_t items = 0;
  int64_t bytes = 0;
  int second_texts = 0;  // How many second texts the first item had. All items must agree.
};

// Parses one file, checks its items, and passes them to the sink of `pass`.
class FileReader {
 public:
  FileReader(const TaskReadOptions& reading, ReadPass& pass)
      : reading_(reading),
        rejections_(reading.options, pass.summary),
        pass_(pass),
        columns_(reading.task, reading.columns) {}

  absl::Status Read(const Path& file) {
    const TaskReader& reader = ReaderOf(reading_.task);
    const ParseContext context{reading_.task, columns_, std::bind_front(&FileReader::Add, this)};
    RETURN_IF_ERROR(ReadRecords(
        file, rejections_,
        {.is_header =
             [&](const Row& row) { return IsHeader(row, reading_.task, reading_.columns); },
         .take = [&](const Record& record) { return reader.Parse(record, context); }}));
    return Annotate(columns_.CheckUnusedColumns(), file.string());
  }

  const std::optional<Columns>& columns() const { return columns_.chosen(); }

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
    const std::string_view no_consensus = SpecOf(reading_.task).no_consensus_label;
    if (!no_consensus.empty() && item->label() == no_consensus) {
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
    if (pass_.bytes > kMaxLabelledBytes || pass_.items == kMaxLabelledLines) {
      return TooLargeSet(where);
    }
    item->set_id(id.empty() ? std::to_string(pass_.items) : id);
    item->set_where(where);
    item->set_file(pass_.file);
    if (++pass_.items % 1024 == 0) ShowProgress("reading " + where);
    return pass_.sink(*item);
  }

  const TaskReadOptions& reading_;
  Rejections rejections_;
  ReadPass& pass_;
  ColumnFinder columns_;
  bool is_first_ = true;
};

// Returns the end of the message "FILE: N examples", which says which columns were read.
std::string Describe(const Columns& columns) {
  return absl::StrCat(
      ", with ", Excerpt(columns.text),
      columns.pair.empty() ? " as the text" : " and " + Excerpt(columns.pair) + " as the pair",
      " and ", Excerpt(columns.label), " as the label");
}

absl::Status ReadAll(const LabelledFiles& set, const TaskReadOptions& reading, const ItemSink& sink,
                     bool is_first_pass) {
  ReadPass pass{sink};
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
  if (is_first_pass) PrintDropped(input, pass.summary);
  if (pass.items == 0) {
    return BadInput("%s has no examples. Give a file with a header and rows, or JSON records.",
                    input);
  }
  if (is_first_pass) Say("%s: %s examples%s", input, WithCommas(pass.items), columns);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ItemStream> OpenItems(const LabelledFiles& set, const TaskReadOptions& reading) {
  RETURN_IF_ERROR(CheckTextSize(set, reading.options));
  return ItemStream{.task = reading.task,
                    .files = {set.files.begin(), set.files.end()},
                    .for_each = [set, reading, is_first_pass = true](const ItemSink& sink) mutable {
                      return ReadAll(set, reading, sink, std::exchange(is_first_pass, false));
                    }};
}

absl::StatusOr<LabelledItems> ReadItems(const Path& input, const TaskReadOptions& reading) {
  ASSIGN_OR_RETURN(const LabelledFiles set, ListLabelledFiles(input));
  ASSIGN_OR_RETURN(const ItemStream stream, OpenItems(set, reading));
  return CollectItems(stream);
}

}  // namespace drover
