#pragma once

#include <optional>
#include <vector>

#include "artifacts/gpus.h"
#include "common/json.h"
#include "dataloader/dataset.h"
#include "trainer/requests.pb.h"

namespace drover {

// A cluster that exists only on paper.
struct PlannedCluster {
  Gpu gpu;
  Interconnect interconnect;
  int64_t gpus_per_node = 8;
  double efficiency = 0.4;  // The share of the GPU's peak that the passes reach.
};

// A phase, and what the data makes of it.
struct PlannedPhase {
  Phase phase;
  double mean_length = 0;
  std::optional<double> epochs;
};

// Without `data`, examples are taken to be of full length.
absl::StatusOr<std::vector<PlannedPhase>> PlanPhases(const Job& job, const Dataset* data);

// These give parts of `drover plan --json`; docs/plan.md lists the keys.
Json DescribeWork(const Job& job, const std::vector<PlannedPhase>& phases);
Json EstimateHere(const Job& job, const std::vector<PlannedPhase>& phases, int workers,
                  const Calibration& calibration);
Json EstimateOnCluster(const Job& job, const std::vector<PlannedPhase>& phases,
                       const PlannedCluster& cluster);

}  // namespace drover
