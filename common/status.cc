#include "common/status.h"

#include <sysexits.h>

#include "absl/strings/str_cat.h"
#include "common/console.h"

namespace drover {
namespace {

constexpr int kBadInputCode = 2;

}  // namespace

absl::Status Annotate(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

bool IsBadInput(const absl::Status& status) { return ExitCode(status) == kBadInputCode; }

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
      return kBadInputCode;
    case absl::StatusCode::kCancelled:
      return EX_TEMPFAIL;
    default:
      return 1;
  }
}

absl::Status FromExitCode(int code) {
  if (code == 0) return absl::OkStatus();
  if (code == kBadInputCode) return BadInput("");
  return code == EX_TEMPFAIL ? Stopped("") : Failure("");
}

int PrintAndGetExitCode(const absl::Status& status) {
  if (!status.message().empty()) {
    Say("drover: %s%s", absl::IsCancelled(status) ? "" : "error: ", status.message());
  }
  FlushConsole();
  return ExitCode(status);
}

}  // namespace drover
