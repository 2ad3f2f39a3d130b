// Prints messages and progress for the user on standard error, and formats numbers for them.
// Thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"

namespace drover {

// Prints `line` and a newline, after erasing any progress line. Say formats the line first.
void SayLine(std::string_view line);

template <typename... Args>
void Say(const absl::FormatSpec<Args...>& format, const Args&... args) {
  SayLine(absl::StrFormat(format, args...));
}

// Shows a progress line. Calls are rate-limited, so there is no need to throttle them. On a
// terminal the line is redrawn in place; otherwise one line is printed every ten seconds.
void ShowProgress(std::string_view line);

// Erases the progress line, so that other output starts on a clean line.
void ClearProgress();

// Moves all later output to a background thread, so that a terminal or pipe that nobody reads
// cannot block this process. Up to a megabyte of output is queued; beyond that, the oldest lines
// are dropped.
void StopBlockingOnConsole();

// Waits for queued output to be written, giving up if the reader takes nothing for a few seconds.
// Call it before exiting.
void FlushConsole();

// Joins the first twelve `items` with commas, and appends "and N more" if there are others.
std::string ShortList(const std::vector<std::string>& items);

std::string WithCommas(int64_t count);     // For example, "1,234,567".
std::string HumanBytes(int64_t bytes);     // For example, "1.2 MB".
std::string HumanSeconds(double seconds);  // For example, "45s", "3m05s", "2h10m" or "4d03h".

}  // namespace drover
