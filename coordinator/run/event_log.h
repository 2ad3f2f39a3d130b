#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "common/run_dir.h"

namespace drover {

// Appends a line to events.jsonl; docs/formats.md lists the kinds. No decision rests on this file,
// so a line that cannot be written, as on a full disk, is dropped.
void LogEvent(const RunDir& run, std::string_view kind, int64_t step, std::string_view message,
              const std::map<std::string, double>& figures = {});

// Logs the event, and says its message too.
void SayEvent(const RunDir& run, std::string_view kind, int64_t step, std::string_view message);

// The numbers in the last event of that kind and step. Empty if there is no such event.
std::map<std::string, double> FiguresOfLast(const RunDir& run, std::string_view kind, int64_t step);

}  // namespace drover
