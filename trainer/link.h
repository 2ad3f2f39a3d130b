#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "common/status.h"
#include "coordinator/protocol.pb.h"

namespace drover {

// A worker's connection to the coordinator. Thread-safe.
//
// A background thread delivers events and doubles as the heartbeat. If it loses the coordinator,
// nothing that the worker does could be published any more, so it ends the process.
class Link {
 public:
  static absl::StatusOr<std::unique_ptr<Link>> Join(const AttemptRecord& attempt, int rank);

  // Waits, within the job's deadline, until every event has been delivered.
  virtual ~Link() = default;

  virtual const JoinReply& briefing() const = 0;

  // The only call that waits for the network.
  virtual absl::StatusOr<Assignment> GetAssignment(int64_t step) = 0;

  virtual void Send(Event event) = 0;

  // What the next heartbeat will say. The coordinator takes a worker whose activity does not change
  // for stalled, unless that is kWaitingForPeers.
  virtual void SetActivity(int64_t step, std::string activity) = 0;
  static constexpr const char* kWaitingForPeers = "waiting for the other ranks";

  // The latest that have arrived.
  virtual Orders orders() const = 0;
};

}  // namespace drover
