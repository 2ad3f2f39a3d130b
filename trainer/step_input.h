#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "coordinator/rpc/protocol.pb.h"
#include "dataloader/batch.h"
#include "dataloader/dataset.h"
#include "device/device.h"

namespace drover {

// A HeldoutSet, built and ready to run.
struct HeldoutBatches {
  std::vector<Batch> batches;
  double weight = 1;
  int64_t examples = 0;  // Over all ranks.
};

// One rank's assignment for a step, built and ready to run.
struct StepInput {
  std::vector<Batch> train;
  std::vector<HeldoutBatches> heldout;

  // As the Assignment says.
  bool evaluate = false;
  bool save = false;
  bool save_soon = false;

  // Of the training examples. Each adds up over ranks.
  uint64_t tokens = 0;
  uint64_t examples_digest = 0;
  uint64_t pairs_split_mid_sentence = 0;
};

// The job's micro_batch, or for `auto` a size that suits the hardware.
int MicroBatchSize(const Job& job, const Hardware& hardware, int length);

// The micro-batches of examples that are at most `length` long.
std::vector<Batch> PackForStep(const Job& job, const Hardware& hardware, int length,
                               std::span<const Example> examples, uint64_t dropout_key);

// Reads the assignment's examples, masks them and packs them. Thread-safe.
absl::StatusOr<StepInput> BuildStepInput(const Job& job, const Dataset& data,
                                         const Hardware& hardware, int64_t step,
                                         const Assignment& assignment);

}  // namespace drover
