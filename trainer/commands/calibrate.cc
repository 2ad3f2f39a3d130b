#include "trainer/commands/calibrate.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <cmath>

#include "artifacts/cost_model.h"
#include "artifacts/gpus.h"
#include "common/manifest_io.h"
#include "optim/optimizer.h"
#include "trainer/objective/pretraining.h"
#include "trainer/random_batch.h"
#include "trainer/step_input.h"
#include "trainer/timing.h"

namespace drover {
namespace {

// To keep calibration short on a CPU, a wider model is timed at this hidden size, and the batch is
// cut so that one layer takes at most this many FLOPs.
constexpr int kMaxCpuHiddenSize = 2048;
constexpr double kMaxCpuFlops = 2e11;

// Returns a two-layer version of `model` with its pretraining heads, narrowed if it is too wide to
// time on a CPU.
ModelConfig TwoLayersOf(ModelConfig model, bool on_cpu) {
  model.clear_head();
  model.set_num_hidden_layers(2);
  model.set_num_hidden_groups(1);
  model.set_inner_group_num(1);
  const int head_size = model.hidden_size() / model.num_attention_heads();
  if (!on_cpu || model.hidden_size() <= std::max(kMaxCpuHiddenSize, head_size)) return model;
  const int hidden = head_size * std::max(1, kMaxCpuHiddenSize / head_size);
  model.set_intermediate_size(
      static_cast<int>(CeilDiv(int64_t{model.intermediate_size()} * hidden, model.hidden_size())));
  model.set_embedding_size(std::min(model.embedding_size(), hidden));
  model.set_hidden_size(hidden);
  model.set_num_attention_heads(hidden / head_size);
  return model;
}

double PassSeconds(const Model& model, const Batch& batch, double budget) {
  Pretraining objective(model, /*mask=*/0, std::vector<float>(model.config.vocab_size()));
  const std::vector<uint64_t> counts = TrainingCounts(objective, {&batch, 1});
  return MedianSeconds(budget, [&] { return objective.AddGradients(batch, counts, {}); });
}

// Returns the FLOPs per token in the blocks of `model` when it has `layers` layers. The last block
// costs less than the others, because after its attention it computes only the rows that a loss
// reads.
double BlockFlops(Job job, const ModelConfig& model, int layers, int length) {
  *job.mutable_model() = model;
  job.mutable_model()->set_num_hidden_layers(layers);
  job.clear_distill();
  return FlopsPerToken(job, length).blocks;
}

// Times a forward and backward pass with two layers and with one. The difference is the cost of a
// block. What the last block does not explain of the one-layer time is the cost of the embeddings
// and heads. Leaves `model` with one active layer.
void TimePasses(const CalibrateRequest& request, const Hardware& hardware, Model& model,
                Calibration& result) {
  const Job& job = request.job();
  const int length = request.length();
  const double last_flops = BlockFlops(job, model.config, 1, length);
  const double layer_flops = BlockFlops(job, model.config, 2, length) - last_flops;
  int examples = std::min(request.examples(), MicroBatchSize(job, hardware, length));
  if (hardware.compute.device.is_cpu()) {
    examples = std::clamp(static_cast<int>(kMaxCpuFlops / layer_flops / length), 1, examples);
  }
  const Batch batch = RandomBatch(job, std::vector(examples, length));

  const double with_two = PassSeconds(model, batch, /*budget=*/1.5);
  model.active_layers = 1;
  const double with_last = PassSeconds(model, batch, /*budget=*/0.5);

  const double layer = std::max(with_two - with_last, 1e-9);
  const double embedding_and_head = std::max(with_last - (layer * last_flops / layer_flops), 0.0);
  const double tokens = examples * length;
  result.set_block_flops_per_second(layer_flops * tokens / layer);
  result.set_embedding_and_head_seconds_per_token(embedding_and_head / tokens);
}

double UpdateSeconds(const OptimizerConfig& config, Model& model) {
  Optimizer optimizer(config, model.compute, model.parameters);
  return MedianSeconds(/*budget=*/0.3, [&] {
    model.parameters.gradients().fill_(1e-3);
    optimizer.Update(/*learning_rate=*/1e-4, /*t=*/1);
    return model.parameters.weights();
  });
}

}  // namespace

double PeakFlops(const Hardware& hardware) {
  const Compute& compute = hardware.compute;
  const Gpu* gpu = compute.device.is_cuda() ? GpuByDeviceName(hardware.description) : nullptr;
  return gpu != nullptr && compute.dtype != at::kFloat ? gpu->bf16_flops
                                                       : MeasureFlops(compute, 0.03);
}

double MeasureFlops(const Compute& compute, double seconds) {
  const int64_t width = compute.device.is_cuda() ? 8192 : 768;
  const auto options = at::device(compute.device).dtype(compute.dtype);
  // The inputs are random, because a GPU draws less power on constants and would then run faster
  // than it does in training.
  const at::Tensor x = at::empty({width, width}, options).uniform_(-1, 1);
  const at::Tensor y = at::empty({width, width}, options);
  const Linear linear{.weight = {.compute_weight = x}};
  const double best = SortedTimes(seconds, [&] {
    LinearForward(compute, linear, x, y);
    return at::Tensor(y);
  })[0];
  return 2 * std::pow(width, 3) / best;
}

absl::Status RunCalibrate(const CalibrateRequest& request) {
  const Job& job = request.job();
  ASSIGN_OR_RETURN(const Hardware hardware, SelectHardware(job, 0, request.workers()));
  Model model(TwoLayersOf(job.model(), hardware.compute.device.is_cpu()), hardware.compute);
  model.parameters.weights().uniform_(-0.03, 0.03);
  model.parameters.RefreshComputeWeights();

  Calibration result;
  result.set_hardware(absl::StrFormat("%s, threads: %d", hardware.description, hardware.threads));
  result.set_element_bytes(static_cast<int>(at::elementSize(hardware.compute.dtype)));
  result.set_memory_bytes(hardware.memory_bytes);
  TimePasses(request, hardware, model, result);
  result.set_update_seconds_per_parameter(UpdateSeconds(job.optimizer(), model) /
                                          static_cast<double>(model.parameters.weights().numel()));
  absl::PrintF("%s\n", ToTextLine(result));
  return absl::OkStatus();
}

}  // namespace drover
