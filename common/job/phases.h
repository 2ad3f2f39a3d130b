// Where a step falls among a job's phases. Steps count from 1 across the whole run.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/job/job.pb.h"

namespace drover {

// The shortest sequence length that a phase may have: [CLS] A [SEP] B [SEP], with one token in each
// segment.
inline constexpr int kMinSequenceLength = 5;

// A step's position among the phases. `is_last_step` refers to the phase, not to the job.
struct PhasePosition {
  int index = 0;
  int64_t steps_before = 0;  // The earlier steps of this phase: 0 at its first step.
  bool is_last_step = false;
};

inline int64_t TotalSteps(const Job& job) {
  int64_t total = 0;
  for (const Phase& phase : job.phases()) total += phase.steps();
  return total;
}

// Returns the position of `step`. Requires 1 <= step <= TotalSteps(job).
inline PhasePosition LocateStep(const Job& job, int64_t step) {
  int index = 0;
  while (step > job.phases(index).steps()) step -= job.phases(index++).steps();
  return {
      .index = index, .steps_before = step - 1, .is_last_step = step == job.phases(index).steps()};
}

inline const Phase& PhaseOf(const Job& job, int64_t step) {
  return job.phases(LocateStep(job, step).index);
}

// Returns whether the decay is counted from the end of warm-up. The published BERT schedules count
// it from step 0, so their learning rate drops a little when warm-up ends.
inline bool DecaysAfterWarmup(const ScheduleConfig& schedule) {
  return schedule.style() == SCHEDULE_STYLE_CONTINUOUS || schedule.style() == SCHEDULE_STYLE_COSINE;
}

// Returns over how many of its last steps the style `wsd` decays, for a schedule of `steps` steps
// that `phase` is part of.
inline int64_t DecaySteps(const ScheduleConfig& schedule, const Phase& phase, int64_t steps) {
  if (schedule.has_decay_steps()) return schedule.decay_steps();
  return phase.has_decay_steps() ? phase.decay_steps() : steps / 5;
}

// Returns the fraction of the tokens that training masks in `phase`.
inline double MaskProbability(const Job& job, const Phase& phase) {
  return phase.has_mask_probability() ? phase.mask_probability()
                                      : job.objective().mask_probability();
}

// Returns the number of layers that `phase` runs.
inline int LayersOf(const Job& job, const Phase& phase) {
  return phase.has_num_hidden_layers() ? phase.num_hidden_layers()
                                       : job.model().num_hidden_layers();
}

// Returns the number of layers that `step` runs. Step 0 has those of the first phase.
inline int LayersAt(const Job& job, int64_t step) {
  return LayersOf(job, PhaseOf(job, std::max<int64_t>(1, step)));
}

// Returns the job's model with only the layers that `phase` runs.
inline ModelConfig ModelOfPhase(const Job& job, const Phase& phase) {
  ModelConfig model = job.model();
  model.set_num_hidden_layers(LayersOf(job, phase));
  return model;
}

// Returns the sequence length of all of the job's evaluations. The job must have a phase.
inline int EvaluationLength(const Job& job) {
  return job.evaluation().has_length() ? job.evaluation().length() : job.phases(0).length();
}

// Returns whether the checkpoint of `step` is fine-tuned and scored on `task`.
inline bool IsTaskDue(const Job& job, const EvaluationTask& task, int64_t step) {
  return step == TotalSteps(job) || (task.every_steps() > 0 && step % task.every_steps() == 0);
}

// Returns whether evaluation.keep_best may choose the checkpoint of `step`.
inline bool IsCandidateForBest(const Job& job, int64_t step) {
  const int64_t every = job.evaluation().every_steps();
  return job.evaluation().has_keep_best() &&
         (LocateStep(job, step).is_last_step || (every > 0 && step % every == 0));
}

}  // namespace drover
