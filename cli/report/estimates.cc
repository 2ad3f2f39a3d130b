#include "cli/report/estimates.h"

#include <cmath>
#include <map>

#include "artifacts/checkpoint/checkpoint.h"
#include "artifacts/cost_model.h"
#include "artifacts/muon_work.h"
#include "artifacts/tensor_layout.h"
#include "common/console.h"
#include "common/job/heads.h"
#include "common/job/job_values.h"
#include "common/job/phases.h"
#include "coordinator/checkpoint/save_interval.h"
#include "dataloader/example_builder.h"
#include "dataloader/training_order.h"

namespace drover {
namespace {

constexpr double kLinkEfficiency = 0.7;
constexpr double kHopSeconds = 10e-6;
// Bytes per second of an MPI all-reduce through shared memory.
constexpr double kHostBandwidth = 3e9;
// Bytes per second between this machine's GPUs, assumed to be linked by PCIe.
constexpr double kLocalGpuBandwidth = 2e10;
constexpr double kUpdateBytes = 48;  // Bytes of memory traffic per parameter in an optimizer step.
constexpr int64_t kMaxGpus = 1024;
constexpr double kDeviceToHostBandwidth = 1e10;  // Bytes per second, for each writer of a save.
constexpr double kStorageBandwidth = 1e9;        // Bytes per second, for the whole job.

// Returns the tokens in one step on the rank that has the most examples.
double TokensOfRank(const Job& job, const PlannedPhase& planned, int64_t ranks) {
  return static_cast<double>(CeilDiv(planned.phase.global_batch(), ranks)) *
         SequencesPerExample(job.model().head()) * planned.mean_length;
}

// Returns the time of a ring all-reduce of the gradient, in which each byte crosses each link
// nearly twice. A reproducible run sums 8-byte integers instead of floats. Muon's matrices are
// all-reduced a second time.
double AllReduceSeconds(const Job& job, const Phase& phase, int64_t ranks, double bandwidth) {
  const double bytes =
      static_cast<double>(((job.reproducible() ? 8 : 4) * ParameterCount(job.model())) +
                          (4 * DivideMuonWork(job, 1, phase).elements));
  const auto hops = static_cast<double>(2 * (ranks - 1));
  return hops * (kHopSeconds + (bytes / static_cast<double>(ranks) / bandwidth));
}

Json DescribeMemory(const Job& job, const DeviceMemory& device, const PlannedPhase& planned,
                    int64_t ranks, int64_t save_copy) {
  const int length = planned.phase.length();
  const int64_t micro_batch = std::min<int64_t>(ChooseMicroBatch(job, device, length),
                                                CeilDiv(planned.phase.global_batch(), ranks));
  const MemoryUse use =
      EstimateMemory(job, device, micro_batch * SequencesPerExample(job.model().head()) * length);
  return {{"micro_batch", micro_batch},
          {"largest_micro_batch",
           LargestMicroBatch(
               job, {device.gpu, device.element_bytes, device.bytes - save_copy, device.has_peers},
               length)},
          {"bytes_per_worker", use.total() + save_copy},
          {"fits", use.total() + save_copy <= device.bytes},
          {"bytes",
           {{"state", use.state},
            {"activations", use.activations},
            {"save_copy", save_copy},
            {"libraries", use.libraries}}}};
}

// Returns whether a job that takes `seconds` saves before its last step, and so needs the memory
// for a background save's copy.
bool SavesMidway(const Job& job, double seconds) {
  const CheckpointConfig& config = job.checkpoint();
  const double interval =
      config.every_minutes() > 0 ? 60 * config.every_minutes() : AutoSaveInterval({});
  return job.phases_size() > 1 || seconds > interval ||
         (config.every_steps() > 0 && config.every_steps() < TotalSteps(job));
}

// Returns the expected fraction of the time that goes into steps that are kept. A failure costs the
// restart, half a save interval, and the time for which the last save was still being written.
double EstimateGoodput(const Job& job, const PlannedCluster& cluster, int gpus,
                       double run_seconds) {
  const double step_seconds = run_seconds / static_cast<double>(TotalSteps(job));
  const auto bytes = static_cast<double>(CheckpointBytes(job.model()));
  const SaveCost save{
      .training_seconds = bytes / CheckpointWriters(job, gpus) / kDeviceToHostBandwidth,
      .write_seconds = bytes / kStorageBandwidth};
  const double failure_interval = 3600 * cluster.gpu_mtbf_hours / gpus;
  const CheckpointConfig& config = job.checkpoint();
  double interval = config.every_minutes() > 0 ? 60 * config.every_minutes()
                                               : AutoSaveInterval(save, failure_interval);
  if (config.every_steps() > 0) {
    interval = std::min(interval, static_cast<double>(config.every_steps()) * step_seconds);
  }
  // The last step is always saved.
  interval = std::min(std::max({interval, step_seconds, save.write_seconds}), run_seconds);
  const double lost = cluster.restart_seconds + (interval / 2) + save.write_seconds;
  return interval / (interval + save.training_seconds) * failure_interval /
         (failure_interval + lost);
}

}  // namespace

absl::StatusOr<std::vector<PlannedPhase>> PlanPhases(const Job& job, const Dataset* data) {
  std::vector<PlannedPhase> phases;
  std::map<int, EpochSummary>
      epochs;  // The cache of the main data's summaries, by sequence length.
  for (int i = 0; i < job.phases_size(); ++i) {
    const Phase& phase = job.phases(i);
    PlannedPhase& planned = phases.emplace_back(phase, phase.length());
    if (data == nullptr) continue;
    EpochSummary own;
    EpochSummary& epoch = phase.has_data() ? own : epochs[phase.length()];
    if (epoch.examples == 0) {
      ASSIGN_OR_RETURN(epoch,
                       SummarizeEpoch({*data, Split::kTrain, ExampleSpec::ForTraining(job, phase)},
                                      OrderOfPhase(job, data->info(Split::kTrain), i)));
    }
    planned.mean_length = epoch.mean_length;
    planned.epochs =
        static_cast<double>(ExamplesOnCurrentData(job, i)) / static_cast<double>(epoch.examples);
  }
  return phases;
}

int64_t ExamplesOnCurrentData(const Job& job, int phase) {
  int64_t end = 0;
  for (int i = 0; i <= phase; ++i) end += job.phases(i).steps();
  const int64_t steps =
      std::clamp<int64_t>(end - job.data().start().after_step(), 0, job.phases(phase).steps());
  return steps * job.phases(phase).global_batch();
}

std::string FormatEpochs(double epochs) {
  return epochs >= 100 && epochs < 1e15 ? WithCommas(std::llround(epochs))
                                        : absl::StrFormat("%.3g", epochs);
}

void WarnOfManyEpochs(const Job& job, int phase, double epochs) {
  // BERT's authors pretrained for about 40 epochs. A model that has been trained already needs few.
  const double usual = job.model().has_from() ? 20 : 200;
  if (HasTaskHead(job.model()) || !(epochs > usual)) return;
  Say("warning: phase %d reads its text %s times, and the model may overfit. Lower "
      "phases.%d.steps, or add text.",
      phase, FormatEpochs(epochs), phase);
}

Json DescribeWork(const Job& job, const std::vector<PlannedPhase>& phases) {
  Json work = {{"parameters", ParameterCount(job.model())}, {"parameters_by_part", Json::object()}};
  for (const TensorSpec& tensor : ModelTensors(job.model())) {
    const std::string part = tensor.name.substr(0, tensor.name.find('.'));
    work["parameters_by_part"][part] =
        work["parameters_by_part"].value(part, int64_t{0}) + tensor.size();
  }
  work["checkpoint_bytes"] = CheckpointBytes(job.model());
  for (const PlannedPhase& planned : phases) {
    work["phases"].push_back(
        {{"steps", planned.phase.steps()},
         {"length", planned.phase.length()},
         {"mean_length", planned.mean_length},
         {"global_batch", planned.phase.global_batch()},
         {"flops_per_step", TokensOfRank(job, planned, 1) *
                                FlopsPerToken(job, planned.mean_length, planned.phase).total()},
         {"epochs", planned.epochs.value_or(NAN)}});
  }
  return work;
}

Json EstimateHere(const Job& job, const std::vector<PlannedPhase>& phases, int workers,
                  const Calibration& calibration) {
  const DeviceMemory device{job.device() == DEVICE_CUDA, calibration.element_bytes(),
                            calibration.memory_bytes(), workers > 1};
  std::vector<double> step_seconds;
  double seconds = 0;
  for (const PlannedPhase& planned : phases) {
    const double fixed_seconds =
        (static_cast<double>(ParameterCount(job.model())) *
         calibration.update_seconds_per_parameter()) +
        (DivideMuonWork(job, workers, planned.phase).flops_of_busiest_rank /
         calibration.block_flops_per_second()) +
        AllReduceSeconds(job, planned.phase, workers,
                         device.gpu ? kLocalGpuBandwidth : kHostBandwidth);
    const TokenFlops flops = FlopsPerToken(job, planned.mean_length, planned.phase);
    // The head was timed with the objective's own mask probability.
    const double head_ratio = planned.phase.has_mask_probability()
                                  ? flops.embeddings_and_head /
                                        FlopsPerToken(job, planned.mean_length).embeddings_and_head
                                  : 1;
    const double per_token = (head_ratio * calibration.embedding_and_head_seconds_per_token()) +
                             ((flops.blocks + flops.distillation + flops.recomputation) /
                              calibration.block_flops_per_second());
    step_seconds.push_back(fixed_seconds + (TokensOfRank(job, planned, workers) * per_token));
    seconds += static_cast<double>(planned.phase.steps()) * step_seconds.back();
  }

  const int64_t save_copy = !device.gpu && SavesMidway(job, seconds)
                                ? CheckpointBytes(job.model()) / CheckpointWriters(job, workers)
                                : 0;
  Json here = {{"hardware", calibration.hardware()}, {"workers", workers}, {"seconds", seconds}};
  for (size_t i = 0; i < phases.size(); ++i) {
    here["phases"][i] = DescribeMemory(job, device, phases[i], workers, save_copy);
    here["phases"][i]["seconds_per_step"] = step_seconds[i];
  }
  return here;
}

Json EstimateOnCluster(const Job& job, const std::vector<PlannedPhase>& phases,
                       const PlannedCluster& cluster) {
  const Gpu& gpu = cluster.gpu;
  // fp16 has the same size and peak rate as bf16, and `auto` means bf16 on all of these GPUs.
  const bool fp32 = job.precision() == PRECISION_FP32;
  const double peak_flops = fp32 ? gpu.fp32_flops : gpu.bf16_flops;
  const DeviceMemory device{true, fp32 ? 4 : 2, gpu.bytes, true};
  Json estimate = {
      {"gpu", gpu.name},
      {"interconnect", cluster.interconnect.name},
      {"assumptions",
       absl::StrFormat(
           "%s passes at %.0f%% of %.0f TFLOP/s; %d GPUs a node; a ring all-reduce, not "
           "overlapped, at %.0f%% of %.0f GB/s within a node and %.1f GB/s between nodes; "
           "no time for evaluation, saves, failures or the queue. Only goodput counts saves, at "
           "%.0f GB/s, a failure in every %g GPU-hours, and %g seconds to restart",
           job.precision() == PRECISION_AUTO ? "bf16" : NameOf(job.precision()),
           100 * cluster.efficiency, peak_flops / 1e12, cluster.gpus_per_node,
           100 * kLinkEfficiency, gpu.link_bandwidth / 1e9, cluster.interconnect.bandwidth / 1e9,
           kStorageBandwidth / 1e9, cluster.gpu_mtbf_hours, cluster.restart_seconds)}};
  int64_t max_gpus = 1;
  for (const PlannedPhase& planned : phases) {
    estimate["phases"].push_back(DescribeMemory(job, device, planned, 1, 0));
    max_gpus = std::clamp<int64_t>(planned.phase.global_batch(), max_gpus, kMaxGpus);
  }

  for (int64_t gpus = 1; gpus <= max_gpus; gpus *= 2) {
    const double slowest_link = gpus <= cluster.gpus_per_node
                                    ? gpu.link_bandwidth
                                    : std::min(gpu.link_bandwidth, cluster.interconnect.bandwidth);
    Json row = {{"gpus", gpus}};
    double seconds = 0;
    for (const PlannedPhase& planned : phases) {
      const double fixed_seconds =
          AllReduceSeconds(job, planned.phase, gpus, kLinkEfficiency * slowest_link) +
          (DivideMuonWork(job, static_cast<int>(gpus), planned.phase).flops_of_busiest_rank /
           (cluster.efficiency * peak_flops)) +
          (kUpdateBytes * static_cast<double>(ParameterCount(job.model())) / gpu.memory_bandwidth);
      const TokenFlops per_token = FlopsPerToken(job, planned.mean_length, planned.phase);
      const double flops =
          TokensOfRank(job, planned, gpus) * (per_token.total() + per_token.recomputation);
      const double step = fixed_seconds + (flops / (cluster.efficiency * peak_flops));
      row["seconds_per_step"].push_back(step);
      seconds += step * static_cast<double>(planned.phase.steps());
    }
    row["seconds"] = seconds;
    row["gpu_hours"] = seconds * static_cast<double>(gpus) / 3600;
    row["goodput"] = EstimateGoodput(job, cluster, static_cast<int>(gpus), seconds);
    estimate["scaling"].push_back(row);
  }
  return estimate;
}

}  // namespace drover
