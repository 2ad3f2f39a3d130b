#include "artifacts/cost_model.h"

#include <algorithm>
#include <map>

#include "artifacts/block_spec.h"
#include "artifacts/families/family.h"
#include "artifacts/muon_work.h"
#include "artifacts/tensor_layout.h"
#include "common/job/phases.h"

namespace drover {
namespace {

// A multiply-accumulate is two operations. Training does each one three times: in the forward pass,
// for the input's gradient, and for the weight's gradient.
constexpr double kFlopsPerMac = 6;

// Bytes for each parameter. The optimizer's state is two fp32 moments.
constexpr int kFp32Bytes = 4;
constexpr int kOptimizerStateBytes = 2 * kFp32Bytes;

// The memory that a worker uses before it has a model.
constexpr int64_t kCpuLibraryBytes = 230'000'000;
constexpr int64_t kGpuLibraryBytes = 2'000'000'000;  // CUDA's context, cuBLAS and NCCL.

// The tokens in a micro-batch beyond which GEMMs get no faster.
constexpr int64_t kCpuTokens = 2048;
constexpr int64_t kGpuTokens = 32768;

// A reproducible run's micro-batch must not depend on the GPU's memory, so it has a fixed number of
// tokens that fits most cards.
constexpr int64_t kReproducibleGpuTokens = 8192;

// Whether any loss reads the teacher's logits or final hidden states.
bool ReadsTeacherOutputs(const Job& job) {
  return job.has_distill() && job.distill().kl_weight() + job.distill().cosine_weight() > 0;
}

bool HasRelationLoss(const Job& job) { return job.distill().relation_weight() > 0; }

// The fraction of the tokens whose final hidden states a loss reads. One token in each sequence
// counts as none.
double ReadFraction(const Job& job, const Phase& phase = Phase()) {
  if (const ModelConfig& model = job.model(); HasTaskHead(model)) {
    return SpecOf(model.head()).pooling == Pooling::kNone || PoolsAllTokens(model) ? 1 : 0;
  }
  const bool all = ReadsTeacherOutputs(job) && job.distill().positions() == POSITIONS_ALL;
  return all ? 1 : MaskProbability(job, phase);
}

// The FLOPs of all blocks for one token, forward and backward.
double BlockFlops(const ModelConfig& model, double length, double read_fraction) {
  // These map a cost to the number of blocks that have it. Multiplying once rounds less than adding
  // the same cost for every block.
  std::map<double, double> attention;
  std::map<double, double> output;
  const int blocks = BlockCount(model);
  for (int i = 0; i < blocks; ++i) {
    const BlockSpec block = SpecOfBlock(model, i);
    attention[block.attention_macs(length)] += 1;
    output[block.output_macs] += i + 1 < blocks ? 1 : read_fraction;
  }
  double macs = 0;
  for (const auto& [cost, count] : attention) macs += count * cost;
  for (const auto& [cost, count] : output) macs += count * cost;
  return kFlopsPerMac * macs;
}

// The FLOPs of the embedding projection and the head for one token, forward and backward.
double EmbeddingAndHeadFlops(const ModelConfig& model, double read_fraction) {
  const double width = model.embedding_size();
  const double projection = FamilyOf(model).factorized_embeddings ? width * model.hidden_size() : 0;
  if (HasTaskHead(model)) return kFlopsPerMac * projection;  // A task head's cost is negligible.
  const double head = (width * (model.hidden_size() + model.vocab_size())) +
                      (static_cast<double>(model.hidden_size()) * model.bridge_size());
  return kFlopsPerMac * (projection + (read_fraction * head));
}

// The peak activation elements for each token, in the blocks of the model that the job trains.
int64_t TrainingElements(const Job& job, const DeviceMemory& device) {
  const ModelConfig& model = job.model();
  const int blocks = BlockCount(model);
  const bool shares_ffn = BlockSchedule(model).back().ffn + 1 < blocks;
  const int64_t deferrable = shares_ffn ? blocks : FirstBlocksDeferred(blocks);
  const int64_t deferring = device.has_peers && DefersWeightGradients(job) ? deferrable : 0;
  int64_t kept = 0;        // Until the backward pass reaches the block.
  int64_t recomputed = 0;  // For one block at a time, as is `scratch`.
  int64_t scratch = 0;
  for (int i = 0; i < blocks; ++i) {
    const BlockSpec block = SpecOfBlock(model, i);
    if (job.recompute()) kept += block.input_elements;
    if (job.recompute() && i + 1 < blocks) {
      recomputed = std::max(recomputed, block.saved_elements);
    } else {
      kept += block.saved_elements + (i < deferring ? block.deferred_elements : 0);
    }
    scratch =
        std::max(scratch, device.gpu ? block.gpu_scratch_elements : block.cpu_scratch_elements);
  }
  return kept + recomputed + scratch;
}

// The peak activation elements for each token in a forward pass that holds one block's at a time.
int64_t InferenceElements(const ModelConfig& model) {
  int64_t peak = 0;
  for (int i = 0; i < BlockCount(model); ++i) {
    peak = std::max(peak, SpecOfBlock(model, i).inference_elements);
  }
  return peak;
}

int64_t ActivationBytesPerToken(const Job& job, const DeviceMemory& device) {
  // The teacher runs first. The student then reuses the teacher's memory, except for its outputs.
  // Without a teacher, all of the teacher's sizes are 0.
  const ModelConfig& teacher = job.distill().teacher_model();
  const int64_t teacher_outputs = teacher.hidden_size() + teacher.embedding_size();
  // The relation loss keeps the teacher's queries, keys and values, and the gradient of the
  // student's, which a GPU sums in fp32.
  const int64_t relations = HasRelationLoss(job)
                                ? 3 * (teacher.hidden_size() +
                                       ((device.gpu ? 3 : 1) * int64_t{job.model().hidden_size()}))
                                : 0;
  const int64_t peak = std::max(InferenceElements(teacher), TrainingElements(job, device));
  return (teacher_outputs + relations + peak) * device.element_bytes;
}

// The bytes of the weights of a model that does not train. In 16 bits, such a model keeps fp32
// copies of its embeddings, biases and norms, but not of its matrices.
int64_t FrozenBytes(const ModelConfig& model, int element_bytes) {
  int64_t bytes = 0;
  for (const TensorSpec& tensor : ModelTensors(model)) {
    const bool has_both = element_bytes < kFp32Bytes && tensor.role != TensorRole::kMatrix;
    bytes += tensor.size() * (element_bytes + (has_both ? kFp32Bytes : 0));
  }
  return bytes;
}

}  // namespace

TokenFlops FlopsPerToken(const Job& job, double length, const Phase& phase) {
  const double read = ReadFraction(job, phase);
  const ModelConfig model = ModelOfPhase(job, phase);
  TokenFlops flops{
      .blocks = BlockFlops(model, length, read),
      .embeddings_and_head = EmbeddingAndHeadFlops(job.model(), MaskProbability(job, phase))};
  if (job.recompute()) {
    // Every block but the last repeats its forward pass, which is a third of its FLOPs.
    const double blocks = BlockCount(model);
    flops.recomputation = BlockFlops(model, length, 1) * (blocks - 1) / blocks / 3;
  }
  if (ReadsTeacherOutputs(job) || HasRelationLoss(job)) {
    const ModelConfig& teacher = job.distill().teacher_model();
    const double forward =
        (BlockFlops(teacher, length, read) + EmbeddingAndHeadFlops(teacher, read)) / 3;
    flops.distillation =
        forward + EmbeddingAndHeadFlops(job.model(), read) - flops.embeddings_and_head;
  }
  if (HasRelationLoss(job)) {
    // For queries, keys and values: both models' scores, and two products for the gradient.
    const double widths =
        job.distill().teacher_model().hidden_size() + (3.0 * job.model().hidden_size());
    flops.distillation += kFlopsPerMac * length * widths;
  }
  return flops;
}

int64_t CheckpointBytes(const ModelConfig& model) {
  return (kFp32Bytes + kOptimizerStateBytes) * ParameterCount(model);
}

MemoryUse EstimateMemory(const Job& job, const DeviceMemory& device, int64_t tokens) {
  const ModelConfig& model = job.model();
  // Each parameter has an fp32 weight, with a 16-bit copy in mixed precision, and an fp32 gradient,
  // with an int64 accumulator in a reproducible run.
  const int per_weight = kFp32Bytes + (device.element_bytes == kFp32Bytes ? 0 : 2);
  const int per_gradient = kFp32Bytes + (job.reproducible() ? 8 : 0);
  const int per_parameter = per_weight + per_gradient + kOptimizerStateBytes;
  const int64_t frozen =
      job.has_distill() ? FrozenBytes(job.distill().teacher_model(), device.element_bytes) : 0;
  const auto read = static_cast<int64_t>(ReadFraction(job) * static_cast<double>(tokens));
  // A GPU overwrites its logits with their gradient. A CPU keeps fp32 logits and their gradient.
  const int models = job.has_distill() ? 2 : 1;
  const int per_logit =
      device.gpu ? models * device.element_bytes : (models * kFp32Bytes) + device.element_bytes;
  const int64_t classes = HasTaskHead(model) ? TaskOutputs(model) : model.vocab_size();
  const int64_t logits = std::min(read, LogitRows(device.gpu, classes)) * classes * per_logit;
  // The relation loss on a GPU holds four fp32 tensors of scores, and about as much again as one of
  // them in padded inputs.
  const int64_t scores = device.gpu && HasRelationLoss(job) ? 5 * kRelationScores * kFp32Bytes : 0;
  return {.libraries = device.gpu ? kGpuLibraryBytes : kCpuLibraryBytes,
          .state = (per_parameter * ParameterCount(model)) + frozen +
                   DivideMuonWork(job, 1).scratch_bytes,
          .activations = (tokens * ActivationBytesPerToken(job, device)) + logits + scores};
}

int64_t LargestMicroBatch(const Job& job, const DeviceMemory& device, int length) {
  length *= SequencesPerExample(job.model().head());
  const int64_t per_token = ActivationBytesPerToken(job, device);
  const int64_t fixed = EstimateMemory(job, device, kGpuTokens).total() - (kGpuTokens * per_token);
  // The activation workspace grows by an eighth at a time and leaves gaps, so a GPU needs a margin.
  // A CPU needs none, because pages that are never touched use no memory.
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
