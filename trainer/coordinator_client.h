// The worker's side of the gRPC protocol in coordinator/rpc/protocol.proto.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "common/ranges.h"
#include "common/status.h"
#include "coordinator/rpc/protocol.pb.h"

namespace drover {

// A worker's connection to the coordinator. Thread-safe.
//
// A background thread delivers queued events, and each of its reports is also a heartbeat. If that
// thread loses the coordinator it exits the process, because no checkpoint that the worker wrote
// could be published any more.
class CoordinatorClient {
 public:
  // Registers `rank` with the coordinator that `attempt` names, and starts the heartbeat thread.
  static absl::StatusOr<std::unique_ptr<CoordinatorClient>> Join(const AttemptRecord& attempt,
                                                                 int rank);

  // Blocks until every queued event has been delivered. If the coordinator stays silent for
  // timeouts.silence_seconds, the process exits instead.
  virtual ~CoordinatorClient() = default;

  virtual int rank() const = 0;

  // The coordinator's reply to Join, which holds the job and the step to resume from. The reply
  // never changes.
  virtual const JoinReply& join_reply() const = 0;

  // Returns the examples and actions that this rank is assigned for `step`. This is the only method
  // that blocks on the network.
  virtual absl::StatusOr<Assignment> GetAssignment(int64_t step) = 0;

  // Queues `event` for the coordinator, which receives each event exactly once and in order.
  virtual void Send(Event event) = 0;

  // Sends a message for the coordinator to show to the user. NoteOnRankZero does nothing on other
  // ranks, so that a message which every rank would send appears once.
  void Note(std::string text);
  void NoteOnRankZero(std::string text);

  // Reports this worker's fatal error. `spike_steps` are the steps with a spiking or non-finite
  // loss, and are read only if IsDiverged(status).
  void SendFailure(const absl::Status& status, Range spike_steps = {});

  // Sets what the next heartbeat says that this worker is doing. The coordinator treats a worker
  // whose activity does not change as stalled, after a timeout that depends on `category`.
  virtual void SetActivity(int64_t step, TimeCategory category, std::string activity) = 0;
  void SetWaitingForPeers(int64_t step);

  // Sets the step of the checkpoint that is being written in the background, or 0 if there is none.
  virtual void SetWritingStep(int64_t step) = 0;

  // Adds one step of `tokens` tokens to this rank's throughput statistics. Call it once a step,
  // after the last backward pass.
  virtual void AddComputeTotals(int64_t tokens) = 0;

  // Registers a callback that fills in extra fields of every heartbeat, such as memory use. The
  // callback runs on the heartbeat thread.
  using Gauge = std::function<void(Heartbeat&)>;
  virtual void AddGauge(Gauge gauge) = 0;

  // Returns the current heartbeat, with the current activity's time counted up to now.
  virtual Heartbeat heartbeat() = 0;

  // Returns the latest save and stop requests from the coordinator. Only rank 0 receives any.
  virtual ControlRequests control_requests() const = 0;
};

}  // namespace drover
