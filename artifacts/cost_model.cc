#include "artifacts/cost_model.h"

#include <algorithm>

#include "artifacts/layout.h"

namespace drover {

int64_t StateBytes(const ModelConfig& model) { return ParameterCount(model) * ((4 * 4) + 2); }

int64_t ActivationBytesPerToken(const ModelConfig& model, int element_bytes) {
  const int64_t hidden = model.hidden_size();
  const int64_t wide = model.intermediate_size();
  // Query, key, value and context; the input and output of two norms; the activation's input.
  const int64_t kept_per_block = (8 * hidden) + wide;
  const int64_t temporary = (8 * hidden) + (2 * wide);
  return ((std::ssize(BlockSchedule(model)) * kept_per_block) + temporary) * element_bytes;
}

int MicroBatchOnCpu(const Job& job, int length) {
  constexpr int kTokens = 2048;
  return job.micro_batch() > 0 ? job.micro_batch() : std::max(1, kTokens / length);
}

}  // namespace drover
