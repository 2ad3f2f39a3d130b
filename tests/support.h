// Matchers and helpers that all unit tests share, for statuses, scratch files and jobs.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "common/files.h"
#include "common/job/job_file.h"

#define ASSERT_OK(status) ASSERT_EQ((status), absl::OkStatus())

namespace drover {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Matches a Status or StatusOr that is a bad-input error (exit code 2) with `text` in its message.
MATCHER_P(IsRefusal, text, absl::StrCat("is refused with a message containing: ", text)) {
  *result_listener << StatusOf(arg);
  return IsBadInput(StatusOf(arg)) && StatusOf(arg).message().find(text) != std::string::npos;
}

template <typename T>
T OrDie(absl::StatusOr<T> result) {
  CHECK_OK(result.status());
  return *std::move(result);
}

// Creates an empty folder with a unique name under the test's temporary directory.
inline Path ScratchFolder() {
  std::string name = testing::TempDir() + "/drover-XXXXXX";
  CHECK(::mkdtemp(name.data()) != nullptr);
  return name;
}

inline Path WriteScratchFile(std::string_view name, std::string_view contents) {
  Path path = ScratchFolder() / name;
  CHECK_OK(WriteFileAtomically(path, contents));
  return path;
}

inline void FlipLastByte(const Path& path) {
  std::string bytes = OrDie(ReadFile(path));
  bytes.back() ^= 1;
  CHECK_OK(WriteFileAtomically(path, bytes));
}

inline Job JobFrom(std::string_view yaml) { return OrDie(ParseJob(yaml, "job.yaml", {})).job; }

}  // namespace drover
