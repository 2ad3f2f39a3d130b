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

std::map<std::string, double> FiguresOfLast(const RunDir& run, std::string_view kind,
                                            int64_t step) {
  const MappedFile file = MappedFile::Open(run.events()).value_or(MappedFile());
  // Within a message, these quotes would be escaped.
  const size_t at = file.bytes().rfind(absl::StrFormat(R"("kind":"%s","step":%d,)", kind, step));
  if (at == std::string_view::npos) return {};
  const std::string_view rest = file.bytes().substr(file.bytes().rfind('\n', at) + 1);
  const Json line =
      Json::parse(rest.substr(0, rest.find('\n')), nullptr, /*allow_exceptions=*/false);
  std::map<std::string, double> figures;
  for (const auto& [key, value] : line.items()) {
    if (value.is_number()) figures[key] = value;
  }
  return figures;
}

void SayEvent(const RunDir& run, std::string_view kind, int64_t step, std::string_view message) {
  SayLine(message);
  LogEvent(run, kind, step, message);
}

}  // namespace drover
