// The coordinator's end of protocol.proto: the gRPC server that workers call.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/status.h"
#include "coordinator/rpc/assigner.h"

namespace drover {

// What the coordinator currently knows about one worker.
struct WorkerState {
  bool joined = false;
  std::string host;
  int pid = 0;
  Heartbeat heartbeat;         // The latest one.
  double writing_seconds = 0;  // Time spent on the checkpoint shard that it is writing, or 0.
  double stalled_seconds = 0;  // Time since its step or activity last changed.
  double silent_seconds = 0;   // Time since its last call, or since the service started.
};

// An event, and the rank that sent it.
struct RankedEvent {
  int rank = 0;
  Event event;
};

// The gRPC server of one attempt. It answers from memory, and queues the workers' events for the
// supervisor, so slow storage never delays a worker's call. Thread-safe.
class Service {
 public:
  // Starts the server on a free port: on loopback if the workers are `local`, and otherwise on
  // every interface, with TLS. The job and data that `assigner` refers to must outlive the server.
  static absl::StatusOr<std::unique_ptr<Service>> Start(JoinReply join_reply, Assigner assigner,
                                                        int workers, bool local);

  virtual ~Service() = default;

  virtual const std::string& address() const = 0;

  // A random secret that every call must carry.
  virtual const std::string& token() const = 0;

  // The TLS certificate that was generated for this server, in PEM. Empty if the workers are local.
  virtual const std::string& certificate() const = 0;

  // Removes and returns the queued events, waiting up to `seconds` if there are none. Each event is
  // returned exactly once, and each rank's events are in the order sent.
  virtual std::vector<RankedEvent> TakeEvents(double seconds) = 0;

  // Returns a snapshot of every worker's state, indexed by rank.
  virtual std::vector<WorkerState> workers() const = 0;

  // These ask the workers to save or to stop. Rank 0 learns of it in the reply to its next report.
  virtual void RequestSave() = 0;
  virtual void RequestStop() = 0;

  // Makes the ranks' shares of each step proportional to `speeds`. Returns the first step affected.
  virtual int64_t Rebalance(std::vector<double> speeds) = 0;
};

}  // namespace drover
