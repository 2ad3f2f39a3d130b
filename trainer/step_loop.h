#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "common/clock.h"
#include "dataloader/prefetcher.h"
#include "trainer/coordinator_client.h"
#include "trainer/saver.h"
#include "trainer/step_input.h"
#include "trainer/trainer.h"

namespace drover {

// Takes one rank through the job's remaining steps, doing what the coordinator assigns and orders.
// Every rank runs one, and they all evaluate, save and stop at the same steps.
class StepLoop {
 public:
  // The arguments must outlive this object. `trainer` must be at the briefing's resume_step.
  StepLoop(const RunDir& run, const Dataset& data, const Hardware& hardware, Objective& objective,
           Trainer& trainer, Saver& saver, World& world, CoordinatorClient& link);

  // Call once. Returns OK after the last step, on an order to stop, or when any rank has had a stop
  // signal. In each case the work is saved. After an error, the worker must exit.
  absl::Status Run();

 private:
  // A step's input, and what all ranks know of it.
  struct Agreement {
    StepInput input;
    bool stop = false;
    bool save_ordered = false;
    bool ready_to_save = false;    // No rank would have to wait.
    int64_t saves_requested = 0;   // Of this rank, when it told the others.
    StepReport totals;             // Its fields that describe the step's examples.
    std::vector<uint64_t> counts;  // The objective's, over all ranks.
  };

  // Runs on the prefetcher's threads.
  absl::StatusOr<StepInput> Load(int64_t step) const;

  // Takes the next of `inputs`, which must be for `step`.
  absl::StatusOr<Agreement> Agree(int64_t step, Prefetcher<StepInput>& inputs);

  // Whether to agree on the next step before this one has ended, so that a GPU does not idle.
  bool AgreesEarly(int64_t step, const StepInput& input) const;

  // Saves the step before `step`, if that was ordered and is possible without waiting.
  absl::Status SaveIfOrdered(int64_t step, const Agreement& agreed);

  // Each also reports its result to the coordinator. `meanwhile` is as for Trainer::Step.
  absl::Status Train(int64_t step, const Agreement& agreed, const Stopwatch& since_start,
                     const std::function<void()>& meanwhile);
  absl::Status Evaluate(int64_t step, const StepInput& input);

  // Save returns while the checkpoint is being written, and SaveLast once all ranks have written.
  absl::Status Save(int64_t step);
  absl::Status SaveLast(int64_t step);
  absl::Status FinishSaving(int64_t step);

  // After a suspect step the weights are suspect too, and saving them would prune good ones.
  bool IsHealthy() const { return trainer_.state().suspect_steps() == 0; }
  bool IsWorthSaving(int64_t step) const;

  void TraceIfAsked(int64_t step, const std::function<void()>& work) const;
  void Announce(int64_t step, TimeCategory use, size_t done, size_t batches) const;

  const Job& job_;
  const RunDir& run_;
  const Dataset& data_;
  const Hardware& hardware_;
  Objective& objective_;
  Trainer& trainer_;
  Saver& saver_;
  World& world_;
  CoordinatorClient& link_;

  int64_t saved_step_;
  int64_t saves_obeyed_ = 0;
};

}  // namespace drover
