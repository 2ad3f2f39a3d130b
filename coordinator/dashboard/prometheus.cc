#include "coordinator/dashboard/prometheus.h"

#include <cmath>
#include <functional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace drover::dashboard {
namespace {

// Formats name="value", escaped as the text format requires.
std::string Label(std::string_view name, const Json& value) {
  // A string makes a round trip through Dump, which replaces bytes that are not valid UTF-8.
  const std::string text =
      value.is_string() ? Json::parse(Dump(value)).get<std::string>() : Dump(value);
  return absl::StrCat(name, "=\"",
                      absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}),
                      "\"");
}

std::string WorkerLabels(const Json& worker) {
  return Label("rank", worker["rank"]) + "," + Label("host", worker["host"]);
}

// Builds the response text, one metric at a time. Every name gets the prefix "drover_", and every
// sample a `run` label.
class Exposition {
 public:
  // Each sample is its labels other than `run`, which may be empty, and its value.
  using Samples = std::vector<std::pair<std::string, Json>>;

  explicit Exposition(const std::vector<Json>& overviews) : overviews_(overviews) {}

  // Adds a metric whose samples `samples_of` takes from each run's overview. As is the convention
  // in Prometheus, a name that ends in "_total" is a counter. All others are gauges.
  void Add(std::string_view name, const char* help,
           const std::function<Samples(const Json&)>& samples_of) {
    absl::StrAppendFormat(&text_, "# HELP drover_%s %s\n# TYPE drover_%s %s\n", name, help, name,
                          name.ends_with("_total") ? "counter" : "gauge");
    for (const Json& run : overviews_) {
      for (const auto& [labels, value] : samples_of(run)) {
        if (!value.is_number() || !std::isfinite(value.get<double>())) continue;
        absl::StrAppendFormat(&text_, "drover_%s{%s%s%s} %s\n", name, Label("run", run["name"]),
                              labels.empty() ? "" : ",", labels, Dump(value));
      }
    }
  }

  // Adds a metric with one sample for each run: the overview's value at the JSON `pointer`.
  void AddPerRun(const char* name, const char* help, const char* pointer) {
    Add(name, help,
        [&](const Json& run) { return Samples{{"", run[Json::json_pointer(pointer)]}}; });
  }

  // Adds a metric with one sample for each worker: the value at the JSON `pointer` in its status.
  void AddPerWorker(const char* name, const char* help, const char* pointer) {
    const Json::json_pointer key(pointer);
    Add(name, help, [&](const Json& run) {
      Samples samples;
      for (const Json& worker : run["status"]["workers"]) {
        if (worker.contains(key)) samples.emplace_back(WorkerLabels(worker), worker[key]);
      }
      return samples;
    });
  }

  const std::string& text() const { return text_; }

 private:
  const std::vector<Json>& overviews_;
  std::string text_;
};

void AddGpuMetrics(Exposition& out) {
  out.AddPerWorker("gpu_temperature_celsius", "The GPU's temperature.", "/gpu/temperature_celsius");
  out.AddPerWorker("gpu_sm_clock_hertz", "The clock of the GPU's cores.", "/gpu/sm_clock_hertz");
  out.AddPerWorker("gpu_memory_clock_hertz", "The clock of the GPU's memory.",
                   "/gpu/memory_clock_hertz");
  out.AddPerWorker("gpu_utilization_ratio", "The fraction of the time in which a kernel ran.",
                   "/gpu/utilization");
  out.AddPerWorker("gpu_ecc_corrected_errors_total",
                   "The memory errors that were corrected since the driver was loaded.",
                   "/gpu/corrected_errors");
  out.AddPerWorker("gpu_ecc_uncorrected_errors_total",
                   "The memory errors that could not be corrected since the driver was loaded.",
                   "/gpu/uncorrected_errors");
  out.Add("gpu_throttled", "Always 1. There is a sample for each cause of a GPU's lowered clocks.",
          [](const Json& run) {
            Exposition::Samples samples;
            for (const Json& worker : run["status"]["workers"]) {
              for (const Json& reason : worker.value("/gpu/throttled_by"_json_pointer, Json())) {
                samples.emplace_back(WorkerLabels(worker) + "," + Label("reason", reason), 1);
              }
            }
            return samples;
          });
}

}  // namespace

std::string ToPrometheus(const std::vector<Json>& overviews) {
  using Samples = Exposition::Samples;
  Exposition out(overviews);
  out.Add("state", "Always 1. The state label holds the run's current state.",
          [](const Json& run) { return Samples{{Label("state", run["status"]["state"]), 1}}; });
  out.AddPerRun("step", "The last training step completed.", "/status/step");
  out.AddPerRun("checkpoint_step", "The step of the newest checkpoint, or 0.",
                "/status/saved_step");
  out.AddPerRun("planned_steps", "The number of steps in the whole run.", "/status/total_steps");
  out.AddPerRun("attempts_total", "The run's attempts, each a launch of the workers.",
                "/status/attempt");
  out.AddPerRun("rollbacks_total", "The rollbacks that the run has applied.", "/status/rollbacks");
  out.AddPerRun("train_loss", "The mean training loss of recent steps.", "/loss");
  out.AddPerRun("eval_context_gain_nats", "The context gain at the last evaluation.",
                "/context_gain");
  out.AddPerRun("throughput_tokens_per_second", "The throughput of all workers over recent steps.",
                "/tokens_per_second");
  out.AddPerRun("mfu_ratio", "Model FLOPs utilization over recent steps, from 0 to 1.",
                "/utilization");
  out.AddPerRun("eta_seconds", "The training time left at the recent throughput.", "/seconds_left");
  out.AddPerRun("status_age_seconds", "The time since the coordinator last wrote status.json.",
                "/age_seconds");
  // This is a gauge because a restart moves the time of lost steps into the category "redone".
  out.Add("wall_time_seconds", "The run's wall time by category, over all attempts.",
          [](const Json& run) {
            Samples samples;
            for (const auto& [category, seconds] : run["time"].items()) {
              samples.emplace_back(Label("category", category), seconds);
            }
            return samples;
          });
  out.Add("warning", "Always 1. There is a sample for each active warning.", [](const Json& run) {
    Samples samples;
    for (const Json& warning : run["warnings"]) {
      samples.emplace_back(Label("kind", warning["kind"]), 1);
    }
    return samples;
  });
  out.AddPerWorker("worker_throughput_tokens_per_second",
                   "The worker's recent throughput, counting only its compute time.",
                   "/tokens_per_second");
  out.AddPerWorker("worker_memory_bytes", "The memory that the worker uses on its device.",
                   "/memory_bytes");
  out.AddPerWorker("worker_heartbeat_age_seconds",
                   "The time since the coordinator last heard from the worker.", "/silent_seconds");
  AddGpuMetrics(out);
  return out.text();
}

}  // namespace drover::dashboard
