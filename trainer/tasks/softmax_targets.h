#pragma once

#include <cstdint>
#include <vector>

#include "common/job/job.pb.h"
#include "dataloader/batch.h"

namespace drover {

// What a task head has to decide in a batch: a class for each example, a choice for each question,
// or a first and a last token for each window. Each is a softmax over some of the head's outputs,
// so one loss serves them all. A number counts as a decision with a single option.
struct SoftmaxTargets {
  int64_t most_options = 0;
  // [decisions, most_options]: one more than an index into the flattened outputs, or 0 for none.
  std::vector<int32_t> options;
  std::vector<int32_t> answers;  // By decision: which of its options is right.
};

SoftmaxTargets SoftmaxTargetsIn(const Batch& batch, const ModelConfig& model);

}  // namespace drover
