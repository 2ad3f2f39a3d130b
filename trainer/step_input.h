// Turns a rank's assignment for a step into packed micro-batches, and checks that the host has the
// memory to hold them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "coordinator/rpc/protocol.pb.h"
#include "dataloader/batch.h"
#include "dataloader/job_data.h"
#include "device/device.h"

namespace drover {

// This rank's micro-batches of one data set's held-out examples.
struct HeldoutBatches {
  std::vector<Batch> batches;
  double weight = 1;     // The data set's weight in the mean of the evaluation's metrics.
  int64_t examples = 0;  // The number of held-out examples over all ranks.
};

// Everything that one rank needs to run a step.
struct StepInput {
  std::vector<Batch> train;
  std::vector<HeldoutBatches> heldout;     // Those of each data set of the main data.
  std::vector<HeldoutBatches> named_sets;  // Those of each of evaluation.data.

  // These are copied from the Assignment. `evaluate` and `save` happen after the step, and
  // `save_soon` means that one of the next few steps saves.
  bool evaluate_before = false;
  bool evaluate = false;
  bool save = false;
  bool save_soon = false;

  // Statistics of this rank's training examples. Summing each over all ranks gives the step's
  // total.
  uint64_t tokens = 0;
  uint64_t examples_digest = 0;
  uint64_t pairs_split_mid_sentence = 0;
};

// Returns the most examples of `length` in one micro-batch: the job's micro_batch, or for `auto`
// the size found by trial or estimated from the hardware's memory.
int MicroBatchSize(const Job& job, const Hardware& hardware, int length);

// Packs `examples`, each of at most `length` tokens, into micro-batches.
std::vector<Batch> PackForStep(const Job& job, const Hardware& hardware, int length,
                               std::span<const Example> examples, uint64_t dropout_key);

// Packs the `sequences` that a task head is applied to, with about equally many tokens in each
// batch.
std::vector<Batch> PackForInference(const ModelConfig& model, const Hardware& hardware,
                                    std::span<const Example> sequences);

// Reads the assignment's examples, masks them and packs them. Thread-safe.
absl::StatusOr<StepInput> BuildStepInput(const Job& job, const JobData& data,
                                         const Hardware& hardware, int64_t step,
                                         const Assignment& assignment);

// The advice for a worker that lacks the host memory for its examples.
inline constexpr const char* kStepMemoryRemedy =
    "A worker holds its examples for several steps. Lower global_batch, or use more nodes.";

// Returns OutOfMemory if, in any phase that remains after `resume_step`, a worker's prefetched
// examples would take more than `bytes`.
absl::Status CheckStepsFit(const Job& job, int64_t resume_step, int workers, int64_t bytes);

// Returns the host memory that each of the `local_workers` on this host may use, capped by `ulimit
// -v`.
int64_t HostBytesPerWorker(int local_workers);

}  // namespace drover
