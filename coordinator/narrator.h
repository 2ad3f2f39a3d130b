#pragma once

#include <optional>
#include <string>

#include "coordinator/protocol.pb.h"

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

// Tells the person at the terminal how the run is going.
class Narrator {
 public:
  // `job` must outlive this object.
  explicit Narrator(const Job& job) : job_(job) {}

  void OnStep(const StepReport& report);
  void OnEvaluation(const Evaluation& evaluation);

  // The progress line. `activity` is what rank 0 is doing.
  std::string Progress(const std::string& activity) const;

 private:
  const Job& job_;
  std::optional<StepReport> latest_;
  // Moving averages over recent steps.
  double loss_ = 0;
  double seconds_ = 0;
  double tokens_ = 0;
  int64_t steps_averaged_ = 0;
  std::optional<double> last_context_gain_;
  bool warned_of_plateau_ = false;
};

}  // namespace drover
