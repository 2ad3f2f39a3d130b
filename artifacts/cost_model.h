// Estimates of the FLOPs and the memory that a job needs, and the micro-batch size that follows.
#pragma once

#include <cstdint>

#include "common/job/job.pb.h"

namespace drover {

// The most scores that the relation loss computes at a time on a GPU.
inline constexpr int64_t kRelationScores = 1 << 26;

// A head computes the logits of its `classes` for this many tokens at a time, which bounds their
// memory.
constexpr int64_t LogitRows(bool gpu, int64_t classes) {
  if (classes > 1 << 17) return gpu ? 1024 : 160;
  if (gpu) return 4096;
  return classes > 40000 ? 320 : 512;
}

// The FLOPs of a training step's GEMMs for one token, forward and backward.
struct TokenFlops {
  double blocks = 0;               // A shared block counts once for each use.
  double embeddings_and_head = 0;  // The head counts only at the masked positions.
  double distillation =
      0;  // The teacher's forward pass, and the student's head at unmasked positions.

  // Activation recomputation repeats work, so as is usual for MFU, total() leaves it out.
  double recomputation = 0;

  double total() const { return blocks + embeddings_and_head + distillation; }
};

// Returns the FLOPs for a token in sequences of `length` tokens, with the masks of `phase`.
TokenFlops FlopsPerToken(const Job& job, double length, const Phase& phase = Phase());

// Whether a job of several ranks overlaps its gradient all-reduce with the last backward pass.
inline bool OverlapsAllReduce(const Job& job) { return job.overlap() && !job.reproducible(); }

// Whether that backward pass postpones the weight gradients of shared layers and of the first
// blocks, so that there is work to overlap with. trainer/model/gradient_order.h explains this.
inline bool DefersWeightGradients(const Job& job) {
  return OverlapsAllReduce(job) && !job.recompute();
}

// How many of the first blocks have their weight gradients postponed even if they are not shared.
inline int64_t FirstBlocksDeferred(int64_t blocks) { return blocks / 3; }

// The size of a checkpoint, which holds the weights and the optimizer's state in fp32.
int64_t CheckpointBytes(const ModelConfig& model);

// The device that one worker trains on.
struct DeviceMemory {
  bool gpu = false;
  int element_bytes = 4;   // The size of an activation element: 4 in fp32, 2 in bf16 or fp16.
  int64_t bytes = 0;       // The memory that is available to the worker.
  bool has_peers = false;  // The job has other ranks, so there is an all-reduce.
};

// One worker's memory, in bytes.
struct MemoryUse {
  int64_t libraries = 0;
  int64_t state = 0;  // Weights and their 16-bit copy, gradients, moments, and a teacher's weights.
  int64_t activations = 0;

  int64_t total() const { return libraries + state + activations; }
};

// Estimates a worker's peak memory with `tokens` tokens in a micro-batch. The copy of the state
// that a background checkpoint save makes is not included.
MemoryUse EstimateMemory(const Job& job, const DeviceMemory& device, int64_t tokens);

// Returns how many examples of `length` tokens fit in nine tenths of the device's memory, which may
// be 0.
int64_t LargestMicroBatch(const Job& job, const DeviceMemory& device, int length);

// Returns the job's micro_batch, in examples. For `auto`, that is the largest size that fits, up to
// the size beyond which GEMMs get no faster. A GPU worker then tries that size, and may halve it.
// In a reproducible run, `auto` depends only on the kind of device, so that the coordinator and
// every worker choose the same size.
int ChooseMicroBatch(const Job& job, const DeviceMemory& device, int length);

}  // namespace drover
