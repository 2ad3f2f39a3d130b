#pragma once

#include <cstdint>
#include <vector>

#include "common/job/job.pb.h"
#include "common/ranges.h"

namespace drover {

// The order in which a step's last backward pass finishes the flat gradient, so that parts can be
// reduced while it goes on. It is the same on every rank.
//
// The stages are: the heads; each block, from the last; the embeddings; and each deferred part. A
// shared layer is not finished until its last use, with no work left to hide its reduction behind.
// So its weight-gradient products can be deferred to the end, and done a layer at a time. Those
// of the first blocks are deferred too, to hide the embeddings, which are a fifth of BERT.
class GradientOrder {
 public:
  struct Part {
    Range elements;  // Within a block: a linear layer from its weight on, and any norm after it.
    int stage = 0;
    bool deferred = false;
  };

  GradientOrder(const ModelConfig& model, bool defer);

  // By stage. Together they are the whole gradient.
  const std::vector<Part>& parts() const { return parts_; }

  // Of the weight that starts at `offset`.
  bool Defers(int64_t offset) const;

 private:
  std::vector<Part> parts_;
};

}  // namespace drover
