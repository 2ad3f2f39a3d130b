// Helpers for absl::Status, and the meaning of its codes in Drover.
#pragma once

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"

#define RETURN_IF_ERROR(expression)                             \
  do {                                                          \
    if (::absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                           \
    }                                                           \
  } while (false)

#define DROVER_PASTE_INNER(a, b) a##b
#define DROVER_PASTE(a, b) DROVER_PASTE_INNER(a, b)

// Assigns the value of a StatusOr to `target`, or returns its error. The macro expands to several
// statements, so it needs braces as the body of an `if` or a loop.
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN(target, expression)                                                  \
  auto DROVER_PASTE(result_, __LINE__) = (expression);                                        \
  if (!DROVER_PASTE(result_, __LINE__).ok()) return DROVER_PASTE(result_, __LINE__).status(); \
  target = *std::move(DROVER_PASTE(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace drover {

inline constexpr int kBadInputExitCode = 2;

// The user's input is wrong. The message names the place, the cause and the remedy.
template <typename... Args>
absl::Status BadInput(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::InvalidArgumentError(absl::StrFormat(format, args...));
}

// Whether the user must change something, so that trying again cannot help. It is true of all
// statuses whose exit code is 2, such as Damaged and OutOfMemory.
bool IsBadInput(const absl::Status& status);

// The host or the GPU has too little memory for the job's settings.
absl::Status OutOfMemory(std::string_view message);
bool IsOutOfMemory(const absl::Status& status);

// A stored file is missing or corrupt.
template <typename... Args>
absl::Status Damaged(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::DataLossError(absl::StrFormat(format, args...));
}
inline bool IsDamaged(const absl::Status& status) { return absl::IsDataLoss(status); }

// The loss or the gradients diverged, and repeating the same steps would not help.
template <typename... Args>
absl::Status Diverged(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::OutOfRangeError(absl::StrFormat(format, args...));
}
inline bool IsDiverged(const absl::Status& status) { return absl::IsOutOfRange(status); }

// The run was stopped on request, and has more to do.
template <typename... Args>
absl::Status Stopped(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::CancelledError(absl::StrFormat(format, args...));
}
inline bool IsStopped(const absl::Status& status) { return absl::IsCancelled(status); }

// Another process has claimed a newer attempt of the run, so this one must write no more to it.
template <typename... Args>
absl::Status Superseded(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::AlreadyExistsError(absl::StrFormat(format, args...));
}
inline bool IsSuperseded(const absl::Status& status) { return absl::IsAlreadyExists(status); }

// This worker's node fails a check that other nodes pass, so the run should continue without it.
template <typename... Args>
absl::Status NodeFault(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::InternalError(absl::StrFormat(format, args...));
}
inline bool IsNodeFault(const absl::Status& status) { return absl::IsInternal(status); }

// Anything else: the machine, its storage or a peer failed. Trying again may help.
template <typename... Args>
absl::Status Failure(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::AbortedError(absl::StrFormat(format, args...));
}
inline bool IsFailure(const absl::Status& status) { return absl::IsAborted(status); }

// Whether a write failed because the disk or a quota is full.
inline bool IsOutOfSpace(const absl::Status& status) { return absl::IsResourceExhausted(status); }

// Returns `status` with "context: " before its message. OK stays OK.
absl::Status Annotate(const absl::Status& status, std::string_view context);

// Returns the process's exit code for `status`: 0 for OK, 2 if the user's input is wrong or
// damaged, 75 for Stopped, and otherwise 1.
int ExitCode(const absl::Status& status);

// Returns a status with no message whose ExitCode is `code`, or 1 for an unknown code. It is for a
// child process that has printed its own error.
absl::Status FromExitCode(int code);

// Prints the message of `status`, if any, to standard error, and returns its exit code.
int PrintAndGetExitCode(const absl::Status& status);

}  // namespace drover
