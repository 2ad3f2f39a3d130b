#pragma once

#include <cstdint>
#include <vector>

#include "trainer/link.h"
#include "trainer/saver.h"
#include "trainer/step_input.h"
#include "trainer/trainer.h"

namespace drover {

// Takes one rank through the job's remaining steps, doing what the coordinator assigns and orders.
class StepLoop {
 public:
  // All of these must outlive the loop.
  struct Parts {
    const RunDir& run;
    const Dataset& data;
    const Hardware& hardware;
    Objective& objective;
    Trainer& trainer;
    Saver& saver;
    World& world;
    Link& link;
  };

  explicit StepLoop(const Parts& parts)
      : parts_(parts), saved_step_(parts.link.briefing().resume_step()) {}

  // OK at the last step, on an order to stop, or when any rank has had a stop signal. In each case
  // the work is saved.
  absl::Status Run();

 private:
  // What all ranks know at the start of a step.
  struct Agreement {
    bool stop = false;
    bool save = false;  // On an order, and only once no rank would have to wait.
    StepReport totals;
    std::vector<uint64_t> counts;
  };

  absl::StatusOr<Agreement> Agree(int64_t step, const StepInput& input);
  absl::StatusOr<StepReport> Train(int64_t step, const StepInput& input, const Agreement& agreed);
  void TraceIfAsked(int64_t step, const std::function<void()>& work) const;
  absl::Status Evaluate(int64_t step, const StepInput& input);
  void Announce(int64_t step, Use use, size_t done, size_t batches) const;
  absl::Status Save(int64_t step);
  absl::Status SaveLast(int64_t step);
  absl::Status FinishSaving(int64_t step);

  // After a suspect step the weights are suspect too, and saving them would prune good ones.
  bool IsHealthy() const { return parts_.trainer.state().suspect_steps() == 0; }

  Parts parts_;
  int64_t saved_step_;
  int64_t saves_obeyed_ = 0;
};

}  // namespace drover
