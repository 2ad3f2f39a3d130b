// Prints one line of JSON with the step counts of each workload. `tools/bench estimate` reads them.
#include <cstdio>

#include "absl/strings/str_format.h"
#include "common/json.h"
#include "tools/benchmarks/programs/step_counts.h"

int main() {  // NOLINT(bugprone-exception-escape)
  for (const drover::Workload& workload : drover::Workloads()) {
    const drover::StepCounts counts = drover::CountStep(workload);
    const drover::Json line = {
        {"name", workload.name},           {"tokens", workload.length * workload.examples},
        {"launches", counts.launches},     {"uploads", counts.uploads},
        {"host_waits", counts.host_waits}, {"bytes", counts.bytes},
        {"gemm_flops", counts.gemm_flops}, {"attention_flops", counts.attention_flops}};
    absl::PrintF("%s\n", line.dump());
    std::fflush(stdout);
  }
}
