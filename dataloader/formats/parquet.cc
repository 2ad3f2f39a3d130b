#include "dataloader/formats/parquet.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/console.h"
#include "common/json.h"
#include "common/process.h"
#include "dataloader/formats/field_survey.h"
#include "dataloader/formats/json_record.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/formats/text_file.h"

namespace drover {
namespace {

constexpr int64_t kRowsBetweenReports = 256;
constexpr double kExitTimeoutSeconds = 60;  // Counted from the end of drover-parquet's output.
constexpr size_t kMaxErrorBytes = 500;
constexpr int kEncryptedExitCode = 3;

Path ParquetProgram() { return Absolute("/proc/self/exe").replace_filename(kParquetProgram); }

// Runs drover-parquet on `file`, and has `read` consume its output. `request` is the rest of the
// command line, which columnar/main.cc describes.
absl::Status RunReader(const Path& file, const CommandLine& request,
                       const std::function<absl::Status(LineReader&)>& read) {
  CommandLine command = {ParquetProgram(), file};
  command.insert(command.end(), request.begin(), request.end());
  const int errors = ::memfd_create("errors", MFD_CLOEXEC);
  if (errors < 0) return FileError("capture the output of", command[0]);
  const absl::Cleanup close = [errors] { ::close(errors); };
  const Path log = absl::StrCat("/proc/self/fd/", errors);

  ASSIGN_OR_RETURN(const auto reader, Process::Start(command, {.log = log, .pipe_output = true}));
  LineReader lines(file.string(),
                   std::make_unique<BufferedSource>(ReadDescriptor(reader->TakeOutputPipe())));
  if (absl::Status status = read(lines); !status.ok()) {
    reader->Signal(SIGKILL);
    return status;
  }
  const std::optional<int> exit_code = reader->Wait(kExitTimeoutSeconds);
  if (exit_code == 0) return absl::OkStatus();
  if (exit_code == kEncryptedExitCode) {
    return BadInput("%s: this Parquet file is encrypted. Save a copy without encryption.",
                    file.string());
  }
  const std::string message = ReadFile(log).value_or("").substr(0, kMaxErrorBytes);
  return Damaged("%s: a truncated or damaged %s file (%s). Copy or download it again.",
                 file.string(), file.extension() == ".arrow" ? "Arrow" : "Parquet",
                 absl::StripAsciiWhitespace(message));
}

// Returns all that drover-parquet prints for `request`.
absl::StatusOr<std::string> ReadOutput(const Path& file, const std::string& request) {
  std::string text;
  RETURN_IF_ERROR(RunReader(file, {request}, [&](LineReader& lines) {
    return lines.ForEach([&] {
      text += lines.text();
      return absl::OkStatus();
    });
  }));
  return text;
}

// Returns FieldSurvey's choice among the text `columns`, of which the names chose `named`.
absl::StatusOr<std::string> SurveyColumns(const Path& file, CommandLine columns,
                                          const std::string& named) {
  const ReadOptions options{.skip_bad = true};
  CorpusSummary unused;
  Rejections rejections(options, unused);
  FieldSurvey survey;
  const JsonSink add = [&](std::string& record, int64_t /*row*/, const auto& /*where*/) {
    survey.AddJson(record);
    return survey.NeedsMore(named, record.size()) ? absl::OkStatus() : Stopped("enough rows");
  };
  columns.insert(columns.begin(), "column");
  // If a column is damaged, that is reported when it is read as the text.
  RunReader(file, columns, [&](LineReader& lines) {
    return ReadJsonLines(lines, rejections, add);
  }).IgnoreError();
  absl::StatusOr<std::string> chosen = survey.Choose(named);
  if (!chosen.ok()) return Annotate(chosen.status(), file.string());
  return chosen;
}

}  // namespace

absl::Status ReadParquet(const Path& file, Documents& documents,
                         const std::function<void(double)>& on_progress) {
  double rows = 0;
  std::vector<std::string> columns;
  RETURN_IF_ERROR(RunReader(file, {"columns"}, [&](LineReader& lines) {
    return lines.ForEach([&] {
      if (lines.number() > 1 || !absl::SimpleAtod(lines.text(), &rows)) {
        columns.emplace_back(lines.text());
      }
      return absl::OkStatus();
    });
  }));
  const absl::StatusOr<size_t> chosen = ChooseTextField(columns, documents.options().text_field);
  if (!chosen.ok()) return Annotate(chosen.status(), file.string());
  documents.field = columns[*chosen];
  const JsonSink take = JsonDocuments(documents);
  bool is_settled = columns.size() == 1 || !documents.options().text_field.empty();
  bool needs_survey = false;
  const JsonSink take_row = [&](std::string& record, int64_t row, const auto& where) {
    // The other columns are decoded only if the first row leaves a doubt.
    if (!std::exchange(is_settled, true) && !HasLongText(record, documents.field)) {
      needs_survey = true;
      return Stopped("the first row is short");
    }
    if (row % kRowsBetweenReports == 0) on_progress(static_cast<double>(row) / rows);
    return take(record, row, where);
  };
  const auto read = [&](LineReader& lines) { return ReadJsonLines(lines, documents, take_row); };
  absl::Status status = RunReader(file, {"column", documents.field}, read);
  if (!needs_survey) return status;
  ASSIGN_OR_RETURN(documents.field, SurveyColumns(file, columns, documents.field));
  return RunReader(file, {"column", documents.field}, read);
}

absl::Status ReadParquetRows(const Path& file, Rejections& rejections, const JsonSink& take) {
  return RunReader(file, {"rows"},
                   [&](LineReader& lines) { return ReadJsonLines(lines, rejections, take); });
}

absl::StatusOr<NestedRecords> NestedRecords::Open(const Path& file) {
  ASSIGN_OR_RETURN(auto reader, Process::Start({ParquetProgram(), file, "records"},
                                               {.log = "/dev/null", .pipe_output = true}));
  return NestedRecords(file, std::move(reader));
}

absl::StatusOr<std::string> NestedRecords::Read(int64_t number) {
  if (rows_read_ < number) row_.clear();
  while (rows_read_ < number) {
    ASSIGN_OR_RETURN(const std::string_view bytes, output_.Peek(1));
    if (bytes.empty()) {
      return Damaged("%s: row %d is truncated or damaged. Copy or download the file again.",
                     file_.string(), number);
    }
    const std::string_view part = bytes.substr(0, bytes.find('\n'));
    if (rows_read_ + 1 == number) row_ += part;
    if (row_.size() > kMaxRecordBytes) {
      return BadInput(
          "%s: row %d has more than %s as JSON, which is the limit. Remove its largest columns.",
          file_.string(), number, HumanBytes(kMaxRecordBytes));
    }
    const int line_ends = part.size() < bytes.size() ? 1 : 0;
    output_.Skip(part.size() + line_ends);
    rows_read_ += line_ends;
  }
  return row_;
}

absl::StatusOr<ClassNames> ReadClassNames(const Path& file) {
  // For a saved folder, `datasets` takes the features from this file and not from the shards.
  if (const Path info = file.parent_path() / "dataset_info.json";
      file.extension() == ".arrow" && Exists(info)) {
    ASSIGN_OR_RETURN(const Json described, ReadJsonObject(info));
    if (ClassNames names = FindClassNames(described); !names.empty()) return names;
  }
  ASSIGN_OR_RETURN(const std::string text, ReadOutput(file, "features"));
  if (text.empty()) return ClassNames();
  ASSIGN_OR_RETURN(const Json metadata, ParseJson(text, file.string() + ": its features"));
  return metadata.contains("info") ? FindClassNames(metadata["info"]) : ClassNames();
}

absl::StatusOr<std::string> ReadSchema(const Path& file) { return ReadOutput(file, "schema"); }

absl::Status WriteParquet(const Path& out, const Path& schema_file, const Path& rows_file,
                          const std::vector<Path>& copied) {
  // The deadline allows for storage that writes only a megabyte a second.
  int64_t bytes = SizeIfKnown(rows_file);
  for (const Path& file : copied) bytes += SizeIfKnown(file);
  CommandLine command = {ParquetProgram(), out, "write", schema_file, rows_file};
  command.insert(command.end(), copied.begin(), copied.end());
  return Annotate(RunForOutput(command, 600 + (static_cast<double>(bytes) / 1e6)).status(),
                  "cannot write Parquet");
}

}  // namespace drover
