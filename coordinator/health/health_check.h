// Runs the user's recovery.health_check on the nodes, before an attempt starts its workers.
#pragma once

#include "cluster/launch/launcher.h"
#include "coordinator/health/failure_detector.h"

namespace drover {

// Returns an OK result if the job has no check, or all nodes pass it. A node is named as unhealthy
// only if it ran the check and failed. If most of several nodes fail, none is named, because the
// check is the likelier fault. `start` is the checkpoint that the attempt resumes from.
AttemptResult RunHealthCheck(const Launcher& launcher, const CheckpointManifest& start);

}  // namespace drover
