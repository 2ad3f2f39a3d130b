#include "coordinator/dashboard/prometheus.h"

#include <cmath>
#include <functional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace drover::dashboard {
namespace {

std::string Label(std::string_view name, const Json& value) {
  // Through Dump, which mends what is not UTF-8.
  const std::string text =
      value.is_string() ? Json::parse(Dump(value)).get<std::string>() : Dump(value);
  return absl::StrCat(name, "=\"",
                      absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}),
                      "\"");
}

class Exposition {
 public:
  // Each sample's own label, which may be empty, and its value.
  using Samples = std::vector<std::pair<std::string, Json>>;

  explicit Exposition(const std::vector<Json>& overviews) : overviews_(overviews) {}

  void Add(const char* name, const char* help, const std::function<Samples(const Json&)>& of) {
    absl::StrAppendFormat(&text_, "# HELP drover_%s %s\n# TYPE drover_%s gauge\n", name, help,
                          name);
    for (const Json& run : overviews_) {
      for (const auto& [label, value] : of(run)) {
        if (!value.is_number() || !std::isfinite(value.get<double>())) continue;
        absl::StrAppendFormat(&text_, "drover_%s{%s%s%s} %s\n", name, Label("run", run["name"]),
                              label.empty() ? "" : ",", label, Dump(value));
      }
    }
  }

  void AddNumber(const char* name, const char* help, const char* pointer) {
    Add(name, help,
        [&](const Json& run) { return Samples{{"", run[Json::json_pointer(pointer)]}}; });
  }

  void AddByWorker(const char* name, const char* help, const char* key) {
    Add(name, help, [&](const Json& run) {
      Samples samples;
      for (const Json& worker : run["status"]["workers"]) {
        samples.emplace_back(Label("rank", worker["rank"]) + "," + Label("host", worker["host"]),
                             worker[key]);
      }
      return samples;
    });
  }

  const std::string& text() const { return text_; }

 private:
  const std::vector<Json>& overviews_;
  std::string text_;
};

}  // namespace

std::string ToPrometheus(const std::vector<Json>& overviews) {
  using Samples = Exposition::Samples;
  Exposition out(overviews);
  out.Add("state", "1 for the run's state.",
          [](const Json& run) { return Samples{{Label("state", run["status"]["state"]), 1}}; });
  out.AddNumber("step", "The last step taken.", "/status/step");
  out.AddNumber("saved_step", "The step of the newest checkpoint.", "/status/saved_step");
  out.AddNumber("planned_steps", "The steps of the whole run.", "/status/total_steps");
  out.AddNumber("attempts", "Launches of the workers.", "/status/attempt");
  out.AddNumber("rollbacks", "Recorded rollbacks.", "/status/rollbacks");
  out.AddNumber("loss", "The mean over recent steps.", "/loss");
  out.AddNumber("context_gain", "At the last evaluation, in nats.", "/context_gain");
  out.AddNumber("tokens_per_second", "Over recent steps.", "/tokens_per_second");
  out.AddNumber("utilization_ratio", "Of the workers' peak.", "/utilization");
  out.AddNumber("remaining_seconds", "Of training, at the recent pace.", "/seconds_left");
  out.AddNumber("age_seconds", "Since the coordinator last wrote.", "/age_seconds");
  out.Add("time_seconds", "Where the run's time has gone.", [](const Json& run) {
    Samples samples;
    for (const auto& [use, seconds] : run["time"].items()) {
      samples.emplace_back(Label("use", use), seconds);
    }
    return samples;
  });
  out.Add("warning", "1 for each warning in force.", [](const Json& run) {
    Samples samples;
    for (const Json& warning : run["warnings"]) {
      samples.emplace_back(Label("kind", warning["kind"]), 1);
    }
    return samples;
  });
  out.AddByWorker("worker_tokens_per_second", "While it computes.", "tokens_per_second");
  out.AddByWorker("worker_memory_bytes", "On its device.", "memory_bytes");
  out.AddByWorker("worker_silent_seconds", "Since it was last heard.", "silent_seconds");
  return out.text();
}

}  // namespace drover::dashboard
