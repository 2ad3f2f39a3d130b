#include "artifacts/cost_model.h"

#include <algorithm>

#include "artifacts/tensor_layout.h"

namespace drover {
namespace {

// A multiplication and an addition, forward and for each of the two gradients.
constexpr double kFlopsPerWeight = 6;

constexpr int64_t kCpuLibraryBytes = 230'000'000;
constexpr int64_t kGpuLibraryBytes = 2'000'000'000;  // CUDA's context, cuBLAS and NCCL.

// The size of a micro-batch beyond which products get no faster.
constexpr int64_t kCpuTokens = 2048;
constexpr int64_t kGpuTokens = 32768;

// In a reproducible run the size cannot follow a GPU's memory, so it is one that fits most cards.
constexpr int64_t kReproducibleGpuTokens = 8192;

bool RunsTeacher(const Job& job) {
  return job.has_distill() && job.distill().kl_weight() + job.distill().cosine_weight() > 0;
}

// The share of the tokens whose last states a loss reads.
double ReadShare(const Job& job) {
  if (HasTaskHead(job.model())) return job.model().head() == HEAD_SPAN ? 1 : 0;
  const bool all = RunsTeacher(job) && job.distill().positions() == POSITIONS_ALL;
  return all ? 1 : job.objective().mask_probability();
}

double BlockFlops(const ModelConfig& model, double length, double read_share) {
  const double hidden = model.hidden_size();
  // Query, key and value, the scores and their mixing; then the output and the feed-forward pair,
  // which the last block computes only where they are read.
  const double attending = hidden * ((3 * hidden) + (2 * length));
  const double rest = hidden * (hidden + (2.0 * model.intermediate_size()));
  const auto blocks = static_cast<double>(BlockSchedule(model).size());
  return kFlopsPerWeight * ((blocks * attending) + ((blocks - 1 + read_share) * rest));
}

double EndFlops(const ModelConfig& model, double read_share) {
  const double narrow = model.embedding_size();
  const double projection = model.family() == FAMILY_ALBERT ? narrow * model.hidden_size() : 0;
  if (HasTaskHead(model)) return kFlopsPerWeight * projection;  // The head is next to nothing.
  const double head = (narrow * (model.hidden_size() + model.vocab_size())) +
                      (static_cast<double>(model.hidden_size()) * model.bridge_size());
  return kFlopsPerWeight * (projection + (read_share * head));
}

int64_t ActivationBytesPerToken(const Job& job, const DeviceMemory& device) {
  const ModelConfig& model = job.model();
  const int64_t hidden = model.hidden_size();
  const int64_t wide = model.intermediate_size();
  // Query, key, value and context; the input and output of two norms; the activation's input.
  const int64_t of_a_block = (8 * hidden) + wide;
  const int64_t blocks = std::ssize(BlockSchedule(model));
  const bool shares_ffn = BlockSchedule(model).back().ffn + 1 < blocks;
  const int64_t deferring = shares_ffn ? blocks : FirstBlocksDeferred(blocks);
  const int64_t deferred = device.has_peers && DefersWeightGradients(job) ? deferring * wide : 0;
  const int64_t kept = job.recompute()
                           ? (blocks * hidden) + (std::min<int64_t>(blocks, 2) * of_a_block)
                           : (blocks * of_a_block) + deferred;
  // Flash attention allocates its three gradients, and an fp32 sum.
  const int64_t temporary = ((device.gpu ? 6 : 4) * hidden) + wide;
  // A teacher has one block's activations at a time, in memory that the student then takes over.
  const ModelConfig& teacher = job.distill().teacher_model();
  const int64_t teaching = (9 * teacher.hidden_size()) + (2 * teacher.intermediate_size());
  const int64_t reading = teacher.hidden_size() + teacher.embedding_size();
  return (reading + std::max(teaching, kept + temporary)) * device.element_bytes;
}

// In 16 bits, a model that does not train has no fp32 copy of its matrices.
int64_t FrozenBytes(const ModelConfig& model, int element_bytes) {
  int64_t bytes = 0;
  for (const TensorSpec& tensor : ModelTensors(model)) {
    const bool has_both = element_bytes < 4 && tensor.role != TensorRole::kMatrix;
    bytes += tensor.size() * (element_bytes + (has_both ? 4 : 0));
  }
  return bytes;
}

}  // namespace

TokenFlops FlopsPerToken(const Job& job, double length) {
  const double share = ReadShare(job);
  TokenFlops flops{.blocks = BlockFlops(job.model(), length, share),
                   .ends = EndFlops(job.model(), job.objective().mask_probability())};
  if (job.recompute()) {  // The forward pass of all but the last block.
    const auto blocks = static_cast<double>(BlockSchedule(job.model()).size());
    flops.recomputing = BlockFlops(job.model(), length, 1) * (blocks - 1) / blocks / 3;
  }
  if (RunsTeacher(job)) {
    const ModelConfig& teacher = job.distill().teacher_model();
    const double forward = (BlockFlops(teacher, length, share) + EndFlops(teacher, share)) / 3;
    flops.teaching = forward + EndFlops(job.model(), share) - flops.ends;
  }
  return flops;
}

int64_t CheckpointBytes(const ModelConfig& model) { return 12 * ParameterCount(model); }

MemoryUse EstimateMemory(const Job& job, const DeviceMemory& device, int64_t tokens) {
  const ModelConfig& model = job.model();
  // An fp32 weight and any 16-bit copy; then an fp32 gradient, two moments and any int64 sum.
  const int per_weight = device.element_bytes == 4 ? 4 : 6;
  const int per_parameter = per_weight + 12 + (job.reproducible() ? 8 : 0);
  const int64_t frozen =
      job.has_distill() ? FrozenBytes(job.distill().teacher_model(), device.element_bytes) : 0;
  const auto read = static_cast<int64_t>(ReadShare(job) * static_cast<double>(tokens));
  // A GPU overwrites its logits with their gradient. A CPU keeps them in fp32, beside it.
  const int models = job.has_distill() ? 2 : 1;
  const int per_logit =
      device.gpu ? models * device.element_bytes : (models * 4) + device.element_bytes;
  const int64_t logits = std::min(read, LogitRows(device.gpu)) *
                         (HasTaskHead(model) ? TaskOutputs(model) : model.vocab_size()) * per_logit;
  return {.libraries = device.gpu ? kGpuLibraryBytes : kCpuLibraryBytes,
          .state = (per_parameter * ParameterCount(model)) + frozen,
          .activations = (tokens * ActivationBytesPerToken(job, device)) + logits};
}

int64_t LargestMicroBatch(const Job& job, const DeviceMemory& device, int length) {
  length *= SequencesPerExample(job.model().head());
  const int64_t per_token = ActivationBytesPerToken(job, device);
  const int64_t fixed = EstimateMemory(job, device, kGpuTokens).total() - (kGpuTokens * per_token);
  // The workspace grows by an eighth at a time, and leaves gaps. On a CPU, what it never touches
  // costs nothing.
  const int64_t reserved = device.gpu ? per_token * 5 / 4 : per_token;
  return std::max<int64_t>(0, (device.bytes / 10 * 9) - fixed) / reserved / length;
}

int ChooseMicroBatch(const Job& job, const DeviceMemory& device, int length) {
  if (job.micro_batch() > 0) return job.micro_batch();
  const int64_t rows = int64_t{length} * SequencesPerExample(job.model().head());
  const bool gpu = device.gpu || job.device() == DEVICE_CUDA;
  const int64_t examples = job.reproducible()
                               ? (gpu ? kReproducibleGpuTokens : kCpuTokens) / rows
                               : std::min((device.gpu ? kGpuTokens : kCpuTokens) / rows,
                                          LargestMicroBatch(job, device, length));
  return static_cast<int>(std::max<int64_t>(1, examples));
}

}  // namespace drover
