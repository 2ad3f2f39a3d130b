#include "trainer/tasks/softmax_targets.h"

#include <algorithm>

#include "common/job/heads.h"

namespace drover {
namespace {

// Its options are `count` outputs, `stride` apart.
void Add(int first, int count, int stride, int answer, SoftmaxTargets& decisions) {
  for (int i = 0; i < decisions.most_options; ++i) {
    decisions.options.push_back(i < count ? 1 + first + (i * stride) : 0);
  }
  decisions.answers.push_back(answer);
}

}  // namespace

SoftmaxTargets SoftmaxTargetsIn(const Batch& batch, const ModelConfig& model) {
  const int examples = static_cast<int>(batch.labels.size());
  const int outputs = TaskOutputs(model);
  if (model.head() != HEAD_SPAN) {
    const int together = SequencesPerExample(model.head());
    SoftmaxTargets decisions{.most_options = int64_t{together} * outputs};
    for (int i = 0; i < examples; i += together) {
      Add(i * outputs, together * outputs, 1, batch.labels[i].index, decisions);
    }
    return decisions;
  }

  SoftmaxTargets decisions{.most_options = std::ranges::max(batch.positions) + 1};
  for (int i = 0; i < examples; ++i) {
    const int first = batch.offsets[i] * outputs;
    const int length = batch.offsets[i + 1] - batch.offsets[i];
    Add(first, length, outputs, batch.labels[i].index, decisions);
    Add(first + 1, length, outputs, batch.labels[i].last, decisions);
  }
  return decisions;
}

}  // namespace drover
