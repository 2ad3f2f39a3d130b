#include "trainer/calibrate.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>

#include <algorithm>
#include <functional>

#include "artifacts/cost_model.h"
#include "artifacts/gpus.h"
#include "common/random.h"
#include "common/stopwatch.h"
#include "google/protobuf/text_format.h"
#include "optim/optimizer.h"
#include "trainer/objective/pretraining.h"
#include "trainer/step_input.h"

namespace drover {
namespace {

// A CPU times a wider layer at this width, and on no more tokens than this much arithmetic.
constexpr int kWidestOnCpu = 2048;
constexpr double kMostFlopsOnCpu = 2e11;

// The times of `work`, in increasing order: at least two, and as many as fit in `budget` seconds
// after a first run that warms up. Reading from its result waits for a GPU.
std::vector<double> Times(double budget, const std::function<at::Tensor()>& work) {
  const auto run = [&] { work().flatten()[0].item(); };
  run();
  std::vector<double> times;
  for (const Stopwatch all; times.size() < 2 || all.seconds() < budget;) {
    const Stopwatch one;
    run();
    times.push_back(one.seconds());
  }
  std::ranges::sort(times);
  return times;
}

double TypicalSeconds(double budget, const std::function<at::Tensor()>& work) {
  const std::vector<double> times = Times(budget, work);
  return times[(times.size() - 1) / 2];
}

ModelConfig OneLayerOf(ModelConfig model, bool on_cpu) {
  model.set_num_hidden_layers(1);
  model.set_num_hidden_groups(1);
  model.set_inner_group_num(1);
  const int head = model.hidden_size() / model.num_attention_heads();
  if (!on_cpu || model.hidden_size() <= std::max(kWidestOnCpu, head)) return model;
  const int hidden = head * std::max(1, kWidestOnCpu / head);
  model.set_intermediate_size(
      static_cast<int>(CeilDiv(int64_t{model.intermediate_size()} * hidden, model.hidden_size())));
  model.set_embedding_size(std::min(model.embedding_size(), hidden));
  model.set_hidden_size(hidden);
  model.set_num_attention_heads(hidden / head);
  return model;
}

Batch RandomBatch(const Job& job, int examples, int length) {
  Random random(1);
  Example example{.first_segment_length = length,
                  .pair_label = job.model().pair_head() ? 0 : kNoLabel};
  for (int i = 0; i < length; ++i) {
    example.ids.push_back(static_cast<TokenId>(random.Next() % job.model().vocab_size()));
    if (static_cast<double>(example.targets.size()) < job.objective().mask_probability() * i) {
      example.targets.push_back({.position = i, .id = example.ids.back()});
    }
  }
  return Pack(std::vector(examples, example), /*dropout_key=*/1);
}

double PassSeconds(const Model& model, const Batch& batch, double budget) {
  Pretraining objective(model, /*mask=*/0, std::vector<float>(model.config.vocab_size()));
  std::vector<uint64_t> counts(objective.measures().size());
  objective.Count(batch, counts);
  return TypicalSeconds(budget, [&] { return objective.AddGradients(batch, counts); });
}

}  // namespace

double PeakFlops(const Hardware& hardware) {
  const Compute& compute = hardware.compute;
  const Gpu* gpu = compute.device.is_cuda() ? GpuByDeviceName(hardware.description) : nullptr;
  if (gpu != nullptr && compute.dtype == at::kBFloat16) return gpu->bf16_flops;

  const int64_t width = compute.device.is_cuda() ? 4096 : 768;
  const auto options = at::device(compute.device).dtype(compute.dtype);
  const at::Tensor x = at::full({width, width}, 0.01, options);
  const at::Tensor y = at::empty({width, width}, options);
  const Linear linear{.weight = {.rounded = x}};
  const double seconds = Times(0.03, [&] {
    LinearForward(compute, linear, x, y);
    return at::Tensor(y);
  })[0];
  return 2 * std::pow(width, 3) / seconds;
}

absl::Status RunCalibrate(const CalibrateRequest& request) {
  const Job& job = request.job();
  ASSIGN_OR_RETURN(const Hardware hardware, SelectHardware(job, 0, request.workers()));
  const bool on_cpu = hardware.compute.device.is_cpu();
  Job small = job;
  *small.mutable_model() = OneLayerOf(job.model(), on_cpu);
  Model model(small.model(), hardware.compute);
  model.parameters.weights().uniform_(-0.03, 0.03);
  model.parameters.RefreshRounded();

  const int length = request.length();
  const double layer_flops = BlockFlopsPerToken(small.model(), length);
  int examples = std::min(request.examples(), MicroBatchSize(job, hardware, length));
  if (on_cpu)
    examples = std::clamp(static_cast<int>(kMostFlopsOnCpu / layer_flops / length), 1, examples);
  const Batch batch = RandomBatch(job, examples, length);
  const double tokens = examples * length;
  const double with_layer = PassSeconds(model, batch, 1.5);
  model.config.set_num_hidden_layers(0);
  const double ends = PassSeconds(model, batch, 0.5);

  Optimizer optimizer(job.optimizer(), job.kernels(), model.parameters);
  const double update = TypicalSeconds(0.3, [&] {
    model.parameters.gradients().fill_(1e-3);
    optimizer.Update(1e-4, optimizer.GradientNorm(), 1);
    return model.parameters.weights();
  });

  Calibration result;
  result.set_hardware(absl::StrFormat("%s, threads: %d", hardware.description, hardware.threads));
  result.set_element_bytes(static_cast<int>(at::elementSize(hardware.compute.dtype)));
  result.set_memory_bytes(hardware.memory_bytes);
  result.set_block_flops_per_second(layer_flops * tokens / std::max(with_layer - ends, 1e-9));
  result.set_ends_seconds_per_token(ends / tokens);
  result.set_update_seconds_per_parameter(update /
                                          static_cast<double>(model.parameters.weights().numel()));
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  printer.PrintToString(result, &text);
  absl::PrintF("%s\n", text);
  return absl::OkStatus();
}

}  // namespace drover
