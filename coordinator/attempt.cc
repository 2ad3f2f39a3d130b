#include "coordinator/attempt.h"

#include <unistd.h>

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/host.h"
#include "common/manifest_io.h"
#include "coordinator/protocol.pb.h"

namespace drover {
namespace {

constexpr int kFormatVersion = 1;

// When a process began, in the kernel's ticks. Empty if it has ended.
std::string ProcessStart(int pid) {
  const std::string stat = ReadFile(absl::StrCat("/proc/", pid, "/stat")).value_or("");
  // After the program's name come the state and, 19 fields later, the start time.
  const std::vector<std::string> fields =
      absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ', absl::SkipEmpty());
  return fields.size() > 19 && fields[0] != "Z" ? fields[19] : "";
}

}  // namespace

absl::StatusOr<int> NextAttempt(const RunDir& run) {
  if (Exists(run.root()) && !run.exists()) {
    const absl::StatusOr<std::vector<Path>> entries = ListFolder(run.root());
    if (!entries.ok() || !entries->empty()) {
      return BadInput(
          "%s exists and is not a run directory, and Drover overwrites nothing. Choose "
          "a new or empty folder.",
          run.root().string());
    }
  }
  int number = 1;
  while (Exists(run.attempt(number))) ++number;
  if (number == 1) return number;

  const auto newest = ReadManifest<AttemptRecord>(run.attempt(number - 1), kFormatVersion);
  if (absl::IsDataLoss(newest.status())) return number;  // Its writer died while creating it.
  RETURN_IF_ERROR(newest.status());
  if (newest->host() == HostName() && !newest->process_start().empty() &&
      newest->process_start() == ProcessStart(newest->pid())) {
    return BadInput(
        "%s is being trained by process %d. Stop that one, or choose another --run-dir.",
        run.root().string(), newest->pid());
  }
  return number;
}

absl::Status ClaimAttempt(const RunDir& run, int number, const std::string& address,
                          const std::string& token) {
  AttemptRecord record;
  record.set_format_version(kFormatVersion);
  record.set_host(HostName());
  record.set_pid(::getpid());
  record.set_process_start(ProcessStart(record.pid()));
  record.set_address(address);
  record.set_token(token);

  const absl::Status claimed = [&]() -> absl::Status {
    RETURN_IF_ERROR(MakeFolders(run.attempts()));
    ASSIGN_OR_RETURN(FileWriter writer,
                     FileWriter::Open(run.attempt(number), FileWriter::Mode::kNewPrivate));
    RETURN_IF_ERROR(writer.Write(ToJson(record)));
    return std::move(writer).Close().status();
  }();
  if (claimed.ok()) return absl::OkStatus();
  if (Exists(run.attempt(number)) && absl::IsAlreadyExists(claimed)) {
    return BadInput("another process has just started training %s", run.root().string());
  }
  return BadInput("cannot write to %s (%s). Choose another --run-dir.", run.root().string(),
                  claimed.message());
}

absl::Status CheckStillNewest(const RunDir& run, int number) {
  if (!Exists(run.attempt(number + 1))) return absl::OkStatus();
  return Failure("another process has taken over %s, so this one stops", run.root().string());
}

}  // namespace drover
