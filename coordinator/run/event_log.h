// The run's history in events.jsonl: starts, failures, checkpoints, rollbacks, requeues and so on.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "common/run_dir.h"

namespace drover {

// Appends a line to events.jsonl; docs/formats.md lists the kinds. `figures` become further keys of
// the line. Training does not depend on this file, so a line that cannot be written, as on a full
// disk, is dropped. The end of a run, a requeue and a lost node are also passed to Notify.
void LogEvent(const RunDir& run, std::string_view kind, int64_t step, std::string_view message,
              const std::map<std::string, double>& figures = {});

// Logs the event, and also prints its message on the console.
void SayEvent(const RunDir& run, std::string_view kind, int64_t step, std::string_view message);

// Runs `command`, the job's notify.command, with the event as JSON on its standard input. It reads
// nothing from the run directory. A command that fails, or is killed after 20 seconds, only causes
// a warning.
void Notify(const RunDir& run, const std::string& command, std::string_view kind, int64_t step,
            std::string_view message);

// The failures that a run's events record.
struct FailureHistory {
  int64_t failures = 0;
  bool has_failed_since_save = false;  // Whether the last failure came after the last checkpoint.
};

FailureHistory ReadFailureHistory(const RunDir& run);

// Returns the numeric fields of the last event with this `kind` and `step`, or none if there is no
// such event.
std::map<std::string, double> FiguresOfLast(const RunDir& run, std::string_view kind, int64_t step);

}  // namespace drover
