#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "common/ranges.h"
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

  // `suspect_steps` matter only if `status` is Diverged.
  void SendFailure(const absl::Status& status, Range suspect_steps = {});

  // What the next heartbeat will say. The coordinator takes a worker whose activity does not change
  // for stalled, after a time that depends on what it is waiting for.
  virtual void SetActivity(int64_t step, std::string activity, WaitingFor waiting_for) = 0;
  void SetActivity(int64_t step, std::string activity) {
    SetActivity(step, std::move(activity), WAITING_FOR_NOTHING);
  }
  void WaitForPeers(int64_t step) {
    SetActivity(step, "waiting for the other ranks", WAITING_FOR_PEERS);
  }

  // The checkpoint that is being written in the background, or 0.
  virtual void SetWriting(int64_t step) = 0;

  // This rank's part in one step, without its waits.
  virtual void AddEffort(uint64_t tokens, double seconds) = 0;

  // The latest that have arrived.
  virtual Orders orders() const = 0;
};

}  // namespace drover
