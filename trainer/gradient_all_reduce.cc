#include "trainer/gradient_all_reduce.h"

#include <algorithm>

namespace drover {
namespace {

// Neighbouring parts are joined up to this: enough to fill a fast link, or else a small share.
constexpr int64_t kBucketElements = 8 << 20;
constexpr int64_t kFewestBuckets = 16;

}  // namespace

GradientAllReduce::GradientAllReduce(Collective& collective, const at::Tensor& buffer,
                                     const GradientOrder& order)
    : collective_(collective) {
  const int64_t limit = std::min(kBucketElements, buffer.numel() / kFewestBuckets);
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
  joined.front().elements.end = buffer.numel();  // The heads are finished first, and stored last.
  for (const GradientOrder::Part& part : joined) {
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
