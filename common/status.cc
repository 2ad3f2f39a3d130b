#include "common/status.h"

#include <sysexits.h>

#include "absl/strings/str_cat.h"
#include "common/console.h"

namespace drover {
namespace {

constexpr std::string_view kOutOfMemoryPayload = "drover/out-of-memory";

}  // namespace

absl::Status Annotate(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  absl::Status annotated(status.code(), absl::StrCat(context, ": ", status.message()));
  status.ForEachPayload(
      [&](std::string_view url, const absl::Cord& payload) { annotated.SetPayload(url, payload); });
  return annotated;
}

absl::Status OutOfMemory(std::string_view message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload(kOutOfMemoryPayload, {});
  return status;
}

bool IsOutOfMemory(const absl::Status& status) {
  return status.GetPayload(kOutOfMemoryPayload).has_value();
}

bool IsBadInput(const absl::Status& status) { return ExitCode(status) == kBadInputExitCode; }

int ExitCode(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return 0;
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kDataLoss:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kPermissionDenied:
      return kBadInputExitCode;
    case absl::StatusCode::kCancelled:
      return EX_TEMPFAIL;
    default:
      return 1;
  }
}

absl::Status FromExitCode(int code) {
  if (code == 0) return absl::OkStatus();
  if (code == kBadInputExitCode) return BadInput("");
  return code == EX_TEMPFAIL ? Stopped("") : Failure("");
}

int PrintAndGetExitCode(const absl::Status& status) {
  if (!status.message().empty()) {
    Say("drover: %s%s", IsStopped(status) ? "" : "error: ", status.message());
  }
  FlushConsole();
  return ExitCode(status);
}

}  // namespace drover
