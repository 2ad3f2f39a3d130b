// The schedule by which the gradient all-reduce overlaps with the backward pass.
#pragma once

#include <cstdint>
#include <vector>

#include "common/job/job.pb.h"
#include "common/ranges.h"

namespace drover {

// The order in which a step's last backward pass finishes the parts of the flat gradient, so that
// each part's all-reduce can start while the pass goes on. The order is the same on every rank.
//
// The pass goes through numbered stages: the heads, each block from the last to the first, the
// embeddings, and then each deferred part. A shared layer's gradient is finished only by the first
// block, when little computation is left to overlap with its all-reduce. Its weight-gradient GEMMs
// can therefore be deferred to the end and run one layer at a time, each beside the previous
// layer's all-reduce. The GEMMs of the first blocks are deferred too, to overlap with the
// all-reduce of the embeddings, which are a fifth of BERT's parameters.
class GradientOrder {
 public:
  // A contiguous range of the flat gradient: the embeddings, the heads, or one linear layer of a
  // block together with any LayerNorm that follows it.
  struct Part {
    Range elements;
    int stage = 0;          // The stage after which this range is final.
    bool deferred = false;  // Its weight-gradient GEMMs run after the embeddings' backward pass.
  };

  // Without `defer`, no part is deferred.
  GradientOrder(const ModelConfig& model, bool defer);

  // The parts in order of stage. Together they cover the whole gradient.
  const std::vector<Part>& parts() const { return parts_; }

  // Whether the gradient of the weight matrix that starts at `offset` is deferred.
  bool Defers(int64_t offset) const;

 private:
  std::vector<Part> parts_;
};

}  // namespace drover
