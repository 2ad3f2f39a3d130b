// Messages and progress for the person watching, on standard error. Thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"

namespace drover {

// Prints a line that stays.
void SayLine(std::string_view line);

template <typename... Args>
void Say(const absl::FormatSpec<Args...>& format, const Args&... args) {
  SayLine(absl::StrFormat(format, args...));
}

// Shows how far work has come; call it as often as you like. On a terminal the line is redrawn in
// place. In a log, one is printed every ten seconds.
void ShowProgress(std::string_view line);

// Removes the progress line, so that other output starts on a clean one.
void ClearProgress();

// From now on, a terminal or pipe that nobody reads holds this process up for no more than a
// moment. Up to a megabyte of lines waits for it, and the oldest are dropped beyond that.
void StopBlockingOnConsole();

// Call before exiting. It gives up on a reader that takes nothing for a few seconds.
void FlushConsole();

// The first dozen, with commas between, and how many more there are.
std::string ShortList(const std::vector<std::string>& items);

std::string WithCommas(int64_t count);     // 1,234,567
std::string HumanBytes(int64_t bytes);     // 1.2 MB
std::string HumanSeconds(double seconds);  // 45s, 3m05s, 2h10m, 4d03h

}  // namespace drover
