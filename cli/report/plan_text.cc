#include "cli/report/plan_text.h"

#include <cmath>

#include "absl/strings/str_join.h"
#include "common/console.h"

namespace drover {
namespace {

using absl::PrintF;

void PrintWork(const Json& plan) {
  PrintF("Model: %s parameters; a checkpoint takes %s\n", WithCommas(plan["parameters"]),
         HumanBytes(plan["checkpoint_bytes"]));
  for (const auto& [part, count] : plan["parameters_by_part"].items()) {
    PrintF("  %-12s %15s\n", part, WithCommas(count));
  }
  PrintF("\n");
  for (const auto& [index, phase] : plan["phases"].items()) {
    const double epochs = phase["epochs"];
    PrintF("Phase %s: %s steps of %s examples at length %s (mean %.0f); %.3g TFLOP a step%s\n",
           index, WithCommas(phase["steps"]), WithCommas(phase["global_batch"]),
           Dump(phase["length"]), phase["mean_length"].get<double>(),
           phase["flops_per_step"].get<double>() / 1e12,
           std::isnan(epochs) ? "" : absl::StrFormat("; %.3g epochs", epochs));
  }
}

void PrintPhases(const Json& phases) {
  for (const auto& [index, phase] : phases.items()) {
    std::vector<std::string> parts;
    for (const auto& [part, bytes] : phase["bytes"].items()) {
      if (bytes > 0) parts.push_back(part + " " + HumanBytes(bytes));
    }
    PrintF("  phase %s: ", index);
    if (phase.contains("seconds_per_step"))
      PrintF("%.3g s a step; ", phase["seconds_per_step"].get<double>());
    PrintF("micro-batch %s (at most %s fit)\n    %s a worker%s: %s\n",
           WithCommas(phase["micro_batch"]), WithCommas(phase["largest_micro_batch"]),
           HumanBytes(phase["bytes_per_worker"]),
           phase["fits"] == true ? "" : ", WHICH DOES NOT FIT", absl::StrJoin(parts, ", "));
  }
}

void PrintCluster(const Json& cluster) {
  PrintF("\nOn %s GPUs over %s. These are estimates, never checked against a GPU run:\n",
         cluster["gpu"].get<std::string>(), cluster["interconnect"].get<std::string>());
  PrintPhases(cluster["phases"]);
  PrintF("\n  %6s %12s %12s   %s\n", "GPUs", "time", "GPU-hours", "seconds a step");
  for (const Json& row : cluster["scaling"]) {
    PrintF("  %6s %12s %12.1f   %s\n", Dump(row["gpus"]), HumanSeconds(row["seconds"]),
           row["gpu_hours"].get<double>(),
           absl::StrJoin(row["seconds_per_step"], ", ", [](std::string* out, const Json& seconds) {
             absl::StrAppendFormat(out, "%.3g", seconds.get<double>());
           }));
  }
  PrintF("\n  Assumed: %s.\n", cluster["assumptions"].get<std::string>());
}

}  // namespace

void PrintPlan(const Json& plan) {
  PrintWork(plan);
  if (const Json& here = plan["here"]; !here.is_null()) {
    PrintF("\nOn this machine (%s; workers: %s), from a short trial: %s in all\n",
           here["hardware"].get<std::string>(), Dump(here["workers"]),
           HumanSeconds(here["seconds"]));
    PrintPhases(here["phases"]);
  }
  PrintCluster(plan["cluster"]);
}

}  // namespace drover
