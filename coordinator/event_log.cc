#include "coordinator/event_log.h"

#include "absl/time/clock.h"
#include "common/console.h"
#include "common/json.h"

namespace drover {

void LogEvent(const RunDir& run, std::string_view kind, int64_t step, std::string_view message,
              const std::map<std::string, double>& figures) {
  std::error_code error;
  const auto size_before = file_size(run.events(), error);
  Json line = {{"format_version", 1},
               {"time", static_cast<double>(absl::ToUnixMillis(absl::Now())) / 1e3},
               {"kind", kind},
               {"step", step},
               {"message", message}};
  line.update(figures);
  const bool written = [&] {
    absl::StatusOr<FileWriter> file = FileWriter::Open(run.events(), FileWriter::Mode::kAppend);
    return file.ok() && file->Write(Dump(line) + "\n").ok() && file->Flush().ok();
  }();
  if (!written) resize_file(run.events(), error ? 0 : size_before, error);  // No half line.
}

void SayEvent(const RunDir& run, std::string_view kind, int64_t step, std::string_view message) {
  SayLine(message);
  LogEvent(run, kind, step, message);
}

}  // namespace drover
