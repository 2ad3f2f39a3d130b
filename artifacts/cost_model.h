// Estimates of what training a model takes.
#pragma once

#include <cstdint>

#include "common/job/job.pb.h"

namespace drover {

// Logits are computed for this many rows at a time.
constexpr int64_t LogitRows(bool gpu) { return gpu ? 4096 : 512; }

// The matrix products of a step, forward and backward, in sequences of `length`. A shared block
// counts once for each use.
struct TokenFlops {
  double blocks = 0;
  double ends = 0;      // The embeddings, and the head at the targets.
  double teaching = 0;  // The teacher, and the student's head at other positions.

  double recomputing = 0;  // Not useful work, and so not part of the total.

  double total() const { return blocks + ends + teaching; }
};
TokenFlops FlopsPerToken(const Job& job, double length);

// Whether a rank with peers overlaps the reduction with its last backward pass.
inline bool Overlaps(const Job& job) { return job.overlap() && !job.reproducible(); }

// Whether it then puts off the weight gradients of shared layers, and of the first
// FirstBlocksDeferred blocks. See trainer/model/gradient_order.h.
inline bool DefersWeightGradients(const Job& job) { return Overlaps(job) && !job.recompute(); }
inline int64_t FirstBlocksDeferred(int64_t blocks) { return blocks / 3; }

// Weights and both moments.
int64_t CheckpointBytes(const ModelConfig& model);

// The memory of one worker, and how it computes.
struct DeviceMemory {
  bool gpu = false;
  int element_bytes = 4;  // Of an activation.
  int64_t bytes = 0;
  bool has_peers = false;
};

struct MemoryUse {
  int64_t libraries = 0;
  int64_t state = 0;  // Weights, gradients, moments, the low-precision copy, and a teacher.
  int64_t activations = 0;

  int64_t total() const { return libraries + state + activations; }
};

// At its peak, with `tokens` in a micro-batch. It leaves out a background save's copy.
MemoryUse EstimateMemory(const Job& job, const DeviceMemory& device, int64_t tokens);

// In examples of `length`, with a tenth of the memory to spare. It may be 0.
int64_t LargestMicroBatch(const Job& job, const DeviceMemory& device, int length);

// The job's micro_batch. `auto` is the largest that fits, up to the size beyond which products get
// no faster. A GPU worker then tries that size, and may halve it. In a reproducible run it follows
// only the kind of device, so that the coordinator and every worker choose the same.
int ChooseMicroBatch(const Job& job, const DeviceMemory& device, int length);

}  // namespace drover
