#include "trainer/gradient_all_reduce.h"

#include <algorithm>

namespace drover {
namespace {

// Adjacent parts of the gradient are merged into buckets of up to 32 MB of fp32, which saturates a
// fast link. In a small model a merged bucket is at most 1/kMinBuckets of the whole, so that the
// all-reduce can still overlap with the backward pass.
constexpr int64_t kMaxBucketElements = 8 << 20;
constexpr int64_t kMinBuckets = 16;

}  // namespace

GradientAllReduce::GradientAllReduce(Collective& collective, const at::Tensor& buffer,
                                     const GradientOrder& order)
    : collective_(collective) {
  const int64_t limit = std::min(kMaxBucketElements, buffer.numel() / kMinBuckets);
  std::vector<GradientOrder::Part> joined;
  for (const GradientOrder::Part& part : order.parts()) {
    if (!joined.empty() && joined.back().elements.begin == part.elements.end &&
        joined.back().elements.size() + part.elements.size() <= limit) {
      joined.back().elements.begin = part.elements.begin;
      joined.back().stage = part.stage;
    } else {
      joined.push_back(part);
    }
  }
  // The first bucket holds the heads, whose gradients are computed first and stored last, so it
  // also takes any extra elements at the end of the buffer.
  joined.front().elements.end = buffer.numel();
  for (const GradientOrder::Part& part : joined) {
    if (part.elements.size() == 0) continue;
    buckets_.push_back({buffer.narrow(0, part.elements.begin, part.elements.size()), part.stage});
  }
}

void GradientAllReduce::StartThrough(int stage) {
  while (started_ < buckets_.size() && buckets_[started_].stage <= stage) {
    collective_.Start(buckets_[started_++].values);
  }
}

void GradientAllReduce::StartRest() {
  StartThrough(buckets_.back().stage);
  started_ = 0;
}

}  // namespace drover
