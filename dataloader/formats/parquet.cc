#include "dataloader/formats/parquet.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/process.h"
#include "dataloader/formats/json_record.h"
#include "dataloader/formats/text_field.h"

namespace drover {
namespace {

constexpr int64_t kRowsBetweenReports = 256;
constexpr double kExitTimeoutSeconds = 60;  // Counted from the end of drover-parquet's output.
constexpr size_t kMaxErrorBytes = 500;

// Runs drover-parquet on `file`, and has `read` consume its output. `request` is the rest of the
// command line, which parquet_main.cc describes.
absl::Status RunReader(const Path& file, const CommandLine& request,
                       const std::function<absl::Status(LineReader&)>& read) {
  CommandLine command = {Absolute("/proc/self/exe").replace_filename(kParquetProgram), file};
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
  if (reader->Wait(kExitTimeoutSeconds) == 0) return absl::OkStatus();
  const std::string message = ReadFile(log).value_or("").substr(0, kMaxErrorBytes);
  return Damaged("%s: a truncated or damaged Parquet file (%s). Copy or download it again.",
                 file.string(), absl::StripAsciiWhitespace(message));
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
  const JsonSink take_with_progress = [&](std::string& record, int64_t row, const auto& where) {
    if (row % kRowsBetweenReports == 0) on_progress(static_cast<double>(row) / rows);
    return take(record, row, where);
  };
  return RunReader(file, {"column", documents.field}, [&](LineReader& lines) {
    return ReadJsonLines(lines, documents, take_with_progress);
  });
}

absl::Status ReadParquetRows(const Path& file, Rejections& rejections, const JsonSink& take) {
  return RunReader(file, {"rows"},
                   [&](LineReader& lines) { return ReadJsonLines(lines, rejections, take); });
}

}  // namespace drover
