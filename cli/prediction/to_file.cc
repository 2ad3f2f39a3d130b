#include "cli/prediction/to_file.h"

#include <sys/xattr.h>

#include <algorithm>
#include <fstream>
#include <iostream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "cli/job/worker_command.h"
#include "cli/prediction/prediction_job.h"
#include "cluster/launch/signals.h"
#include "common/clock.h"
#include "common/console.h"
#include "common/privacy.h"
#include "dataloader/formats/corpus.h"
#include "dataloader/prediction/output_file.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// An output's extended attribute that tells which run made it, and whether it has been edited.
constexpr const char* kStampAttribute = "user.drover.origin";

bool IsStandardOutput(const Path& out) { return out == "-" || out == "/dev/stdout"; }

std::string RecordedStamp(const Path& file) {
  std::string stamp(128, '\0');
  stamp.resize(
      std::max<ssize_t>(0, ::getxattr(file.c_str(), kStampAttribute, stamp.data(), stamp.size())));
  return stamp;
}

// Returns the checksum `run` together with the file's size and modification time.
std::string OutputStamp(const Path& file, const std::string& run) {
  std::error_code error;
  return absl::StrCat(run, " ", SizeIfKnown(file), " ",
                      std::filesystem::last_write_time(file, error).time_since_epoch().count());
}

absl::Status RefuseToReplace(const Path& out) {
  return BadInput("%s exists, and Drover replaces nothing. Remove it, or choose another --out.",
                  out.string());
}

absl::StatusOr<std::vector<Path>> ListInputs(const FilePrediction& files) {
  ASSIGN_OR_RETURN(std::vector<Path> listed, ListCorpusFiles(files.inputs));
  const std::set<Path> metadata = MetadataAmong(listed, files.inputs, files.reading.options.format);
  std::erase_if(listed, [&](const Path& file) { return metadata.contains(file); });
  return listed;
}

// Whether `files` are all Parquet or Arrow, with the same columns of the same types.
bool HaveOneSchema(const std::vector<Path>& files, const ReadOptions& options) {
  std::optional<std::string> first;
  return std::ranges::all_of(files, [&](const Path& path) {
    const absl::StatusOr<TextFile> file = TextFile::Open(path, options, Expansion::kAny);
    if (!file.ok() || !IsColumnar(file->format())) return false;
    const absl::StatusOr<std::string> schema = ReadSchema(path);
    if (schema.ok() && !first) first = *schema;
    return schema.ok() && *schema == first;
  });
}

// One call of PredictToFile.
class FileRun {
 public:
  FileRun(const Predictor& predictor, const FilePrediction& files, std::vector<Path> inputs,
          OutputFormat format, const ChunkFolder& folder)
      : files_(files),
        inputs_(std::move(inputs)),
        folder_(folder),
        layout_{.format = format},
        job_(
            predictor,
            [this, pairs = predictor.pairs](const InputSink& sink) -> absl::Status {
              ASSIGN_OR_RETURN(summary_,
                               ReadInputs(inputs_, files_.reading, pairs,
                                          /*exact_fields=*/layout_.copied_files.empty(), sink));
              return absl::OkStatus();
            },
            folder) {}

  absl::Status Run(const Placement& placement) {
    const Stopwatch started;
    RETURN_IF_ERROR(ReadAndCheck());
    const Path& out = files_.out;
    const std::string run =
        ChecksumOf(job_.checksum() + records_checksum_.Hex() + files_.key_prefix);
    if (!IsStandardOutput(out) && Exists(out) && SizeIfKnown(out) > 0) {
      if (RecordedStamp(out) != OutputStamp(out, run)) return RefuseToReplace(out);
      Say("done: %s already has these predictions", out.string());
      return absl::OkStatus();
    }
    if (job_.texts_answered_earlier() > 0) {
      Say("going on: %s texts have their answers already",
          WithCommas(job_.texts_answered_earlier()));
    }
    RETURN_IF_ERROR(job_.Answer(placement));
    // Another run with the same --out must never publish this file half written.
    const Path written = UniquePartialPath(folder_.root() / "output");
    RETURN_IF_ERROR(Write(written));
    if (IsStandardOutput(out)) {
      std::ifstream records(written);
      std::cout << records.rdbuf() << std::flush;
      // A failed write only stops the copy, and may leave the stream good.
      const bool is_whole = std::cout && records.peek() == EOF;
      return is_whole ? absl::OkStatus() : FileError("write", "the standard output");
    }
    const std::string stamp = OutputStamp(written, run);
    ::setxattr(written.c_str(), kStampAttribute, stamp.data(), stamp.size(), 0);
    if (SizeIfKnown(out) > 0) return RefuseToReplace(out);
    RETURN_IF_ERROR(RenameDurably(written, Absolute(out)));
    Say("done: %s has %s records, after %s", out.string(), WithCommas(job_.records()),
        HumanSeconds(started.seconds()));
    return absl::OkStatus();
  }

 private:
  std::vector<TableColumn> AddedColumns() const {
    std::vector<TableColumn> columns = job_.columns();
    for (TableColumn& column : columns) column.name.insert(0, files_.key_prefix);
    return columns;
  }

  // Reads all the input once, so that a bad record stops the command before any work is done.
  absl::Status ReadAndCheck() {
    const std::vector<TableColumn> added = AddedColumns();
    FieldTypes types;
    RETURN_IF_ERROR(job_.Split([&](const InputRecord& record) {
      for (const TableColumn& column : added) {
        if (!record.fields.contains(column.name)) continue;
        return BadInput(
            "%s has a field %s, as a prediction does. Give --key-prefix, such as new_, to keep "
            "both.",
            record.item == nullptr ? "the input" : record.item->where(), Excerpt(column.name));
      }
      RETURN_IF_ERROR(CheckWritable(record, layout_.format));
      records_checksum_.Update(record.json.empty() ? Dump(record.fields) : record.json);
      return layout_.format == OutputFormat::kJsonl ? absl::OkStatus() : types.Add(record.fields);
    }));
    const std::string name =
        inputs_.size() == 1 ? inputs_[0].string() : absl::StrCat(inputs_.size(), " files");
    if (!summary_.left_out.dropped().empty()) PrintDropped(name, summary_.left_out);
    if (job_.texts() == 0) {
      return BadInput(
          "%s has no texts%s", name,
          summary_.columns
              ? " in " + Excerpt(summary_.columns->text) + ". Name their column with --text-column."
              : ". Give a file with a text on each line, a table, or JSON records.");
    }
    Say("%s: %s records%s", name, WithCommas(job_.records()),
        summary_.columns ? ", with " + Describe(*summary_.columns) : "");
    layout_.fields = types.columns();
    layout_.added = AddedColumns();
    if (layout_.format == OutputFormat::kParquet && summary_.left_out.dropped().empty() &&
        HaveOneSchema(inputs_, files_.reading.options)) {
      layout_.copied_files = inputs_;
    }
    return absl::OkStatus();
  }

  absl::Status Write(const Path& path) {
    ASSIGN_OR_RETURN(OutputFile file, OutputFile::Open(path, layout_));
    RETURN_IF_ERROR(job_.Join(std::bind_front(&OutputFile::Write, &file)));
    return std::move(file).Close();
  }

  const FilePrediction& files_;
  std::vector<Path> inputs_;
  ChunkFolder folder_;
  OutputLayout layout_;
  InputSummary summary_;
  Checksum records_checksum_;
  PredictionJob job_;
};

}  // namespace

absl::Status CheckPaths(const FilePrediction& files) {
  RETURN_IF_ERROR(ListInputs(files).status());
  const Path& out = files.out;
  if (IsStandardOutput(out)) return absl::OkStatus();
  RETURN_IF_ERROR(OutputFormatOf(out).status());
  if (IsFolder(out) || !IsFolder(Absolute(out).parent_path())) {
    return BadInput("--out is %s. Name a file, in a folder that exists.", out.string());
  }
  std::error_code error;
  const bool is_in_use = Exists(out) && (!is_regular_file(out, error) || SizeIfKnown(out) > 0);
  if (is_in_use && RecordedStamp(out).empty()) return RefuseToReplace(out);
  return CheckOutsideCorpus(out, files.inputs);
}

absl::Status PredictToFile(const Predictor& predictor, const FilePrediction& files,
                           const Placement& placement) {
  const bool to_pipe = IsStandardOutput(files.out);
  ASSIGN_OR_RETURN(const std::vector<Path> inputs, ListInputs(files));
  ASSIGN_OR_RETURN(const OutputFormat format,
                   to_pipe ? OutputFormat::kJsonl : OutputFormatOf(files.out));
  if (!to_pipe) RestrictOutputToReadersOf(inputs, files.out);
  const StopSignals signals;
  const ChunkFolder folder(to_pipe ? TemporaryPath() : Absolute(files.out).concat(".partial"));
  ASSIGN_OR_RETURN(ChunkFolder::Lock lock, folder.Prepare());
  absl::Status status = FileRun(predictor, files, inputs, format, folder).Run(placement);
  lock.reset();  // NFS cannot remove a folder that has an open file.
  if (status.ok() || to_pipe) {
    RemoveRecursively(folder.root()).IgnoreError();
    return status;
  }
  folder.RemoveIfNoAnswers();
  return IsStopped(status) ? Stopped("stopped. Run the same command again to go on.") : status;
}

}  // namespace drover
