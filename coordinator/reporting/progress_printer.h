#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "coordinator/rpc/protocol.pb.h"

namespace drover {

// Tells the person at the terminal how the run is going. Not thread-safe.
class ProgressPrinter {
 public:
  // `job` must outlive this object.
  explicit ProgressPrinter(const Job& job) : job_(job) {}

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
