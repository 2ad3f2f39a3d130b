#include "dataloader/formats/parquet.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "dataloader/formats/json_record.h"
#include "dataloader/formats/text_field.h"

namespace drover {
namespace {

constexpr int64_t kRowsBetweenReports = 256;

// Runs drover-parquet, and lets `read` take its output. parquet_main.cc lists the requests.
absl::Status RunReader(const Path& file, const char* request, const char* column,
                       const std::function<absl::Status(LineReader&)>& read) {
  const Path program = Absolute("/proc/self/exe").replace_filename(kParquetProgram);
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) return FileError("start", program);
  LineReader lines(file.string(), std::make_unique<BufferedSource>(ReadDescriptor(pipe[0])));
  const int errors = ::memfd_create("errors", MFD_CLOEXEC);
  const absl::Cleanup close = [errors] { ::close(errors); };

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  const std::array<const char*, 5> arguments = {program.c_str(), request, file.c_str(), column,
                                                nullptr};
  pid_t child = 0;
  const int failure = ::posix_spawn(&child, program.c_str(), &actions, nullptr,
                                    const_cast<char* const*>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  ::close(pipe[1]);
  if (failure != 0) {
    errno = failure;
    return FileError("start the Parquet reader", program);
  }

  absl::Status status = read(lines);
  if (!status.ok()) ::kill(child, SIGKILL);
  int outcome = 0;
  TEMP_FAILURE_RETRY(::waitpid(child, &outcome, 0));
  if (!status.ok() || outcome == 0) return status;
  std::string message(500, '\0');
  message.resize(std::max<ssize_t>(0, ::pread(errors, message.data(), message.size(), 0)));
  return Damaged("%s: a truncated or damaged Parquet file (%s). Copy or download it again.",
                 file.string(), absl::StripAsciiWhitespace(message));
}

}  // namespace

absl::Status ReadParquet(const Path& file, Documents& documents,
                         const std::function<void(double)>& on_progress) {
  double rows = 0;
  std::vector<std::string> columns;
  RETURN_IF_ERROR(RunReader(file, "columns", nullptr, [&](LineReader& lines) {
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
  return RunReader(file, "column", documents.field.c_str(), [&](LineReader& lines) {
    return ReadJsonLines(lines, documents, take_with_progress);
  });
}

absl::Status ReadParquetRows(const Path& file, Rejections& rejections, const JsonSink& take) {
  return RunReader(file, "rows", nullptr,
                   [&](LineReader& lines) { return ReadJsonLines(lines, rejections, take); });
}

}  // namespace drover
