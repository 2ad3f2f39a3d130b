#include "artifacts/cost_model.h"

#include <algorithm>

#include "artifacts/layout.h"

namespace drover {
namespace {

// A multiplication and an addition, forward and for each of the two gradients.
constexpr double kFlopsPerWeight = 6;

constexpr int64_t kCpuLibraryBytes = 230'000'000;
constexpr int64_t kGpuLibraryBytes = 2'000'000'000;  // CUDA's context, cuBLAS and NCCL.
constexpr int64_t kLogitRows = 512;
constexpr int64_t kCpuTokens = 2048;
constexpr int64_t kGpuTokens = 32768;

int64_t ActivationBytesPerToken(const ModelConfig& model, const DeviceMemory& device) {
  const int64_t hidden = model.hidden_size();
  const int64_t wide = model.intermediate_size();
  // Query, key, value and context; the input and output of two norms; the activation's input.
  const int64_t kept = std::ssize(BlockSchedule(model)) * ((8 * hidden) + wide);
  const int64_t temporary = (4 * hidden) + wide;
  // On a GPU, ATen's unfused kernels hold several wide tensors in fp32 and int64.
  const int64_t unfused_bytes = device.gpu ? 32 * wide : 0;
  return ((kept + temporary) * device.element_bytes) + unfused_bytes;
}

}  // namespace

double BlockFlopsPerToken(const ModelConfig& model, double length) {
  const double hidden = model.hidden_size();
  // The four projections, the feed-forward pair, and attention's scores and mixing.
  return kFlopsPerWeight * hidden *
         ((4 * hidden) + (2.0 * model.intermediate_size()) + (2 * length));
}

double FlopsPerToken(const Job& job, double length) {
  const ModelConfig& model = job.model();
  const double narrow = model.embedding_size();
  const double projection = model.family() == FAMILY_ALBERT ? narrow * model.hidden_size() : 0;
  const double head = narrow * (model.hidden_size() + model.vocab_size());
  return (static_cast<double>(BlockSchedule(model).size()) * BlockFlopsPerToken(model, length)) +
         (kFlopsPerWeight * (projection + (job.objective().mask_probability() * head)));
}

int64_t CheckpointBytes(const ModelConfig& model) { return 12 * ParameterCount(model); }

MemoryUse EstimateMemory(const Job& job, const DeviceMemory& device, int64_t tokens) {
  const ModelConfig& model = job.model();
  const int per_parameter = 16 + (device.element_bytes == 4 ? 0 : 2) + (job.reproducible() ? 8 : 0);
  const auto targets =
      static_cast<int64_t>(job.objective().mask_probability() * static_cast<double>(tokens));
  const int64_t logits =
      std::min(targets, kLogitRows) * model.vocab_size() * (4 + device.element_bytes);
  return {.libraries = device.gpu ? kGpuLibraryBytes : kCpuLibraryBytes,
          .state = per_parameter * ParameterCount(model),
          .activations = (tokens * ActivationBytesPerToken(model, device)) + logits};
}

int64_t LargestMicroBatch(const Job& job, const DeviceMemory& device, int length) {
  const int64_t per_token = ActivationBytesPerToken(job.model(), device);
  const int64_t fixed = EstimateMemory(job, device, kGpuTokens).total() - (kGpuTokens * per_token);
  return std::max<int64_t>(0, (device.bytes / 10 * 9) - fixed) / per_token / length;
}

int ChooseMicroBatch(const Job& job, const DeviceMemory& device, int length) {
  if (job.micro_batch() > 0) return job.micro_batch();
  int64_t examples = (device.gpu ? kGpuTokens : kCpuTokens) / length;
  // No GPU run has checked the estimate, so it is trusted only half-way.
  const int64_t safe = LargestMicroBatch(job, device, length) / (device.gpu ? 2 : 1);
  if (!job.reproducible()) examples = std::min(examples, safe);
  return static_cast<int>(std::max<int64_t>(1, examples));
}

}  // namespace drover
