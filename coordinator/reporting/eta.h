// What the numbers so far say of the rest of a run, for the terminal and the dashboard alike.
#pragma once

#include <cstdint>

#include "common/job/job.pb.h"

namespace drover {

// For the context gains of two evaluations in a row.
inline bool IsOnPlateau(double before, double now) { return now < 0.1 && now < before + 0.05; }

inline constexpr const char* kPlateauWarning =
    "Context gain is not rising above zero, so the model knows word frequencies and ignores "
    "context. Small models and batches can stay there for a long time. A first phase of very short "
    "sequences, as in configs/demo.yaml, gets them past it.";

// After `step`, if a step of its phase takes `step_seconds` and others in proportion to their
// tokens.
double SecondsLeft(const Job& job, int64_t step, double step_seconds);

}  // namespace drover
