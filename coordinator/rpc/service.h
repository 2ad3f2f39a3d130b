#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/status.h"
#include "coordinator/rpc/assigner.h"

namespace drover {

struct WorkerState {
  bool joined = false;
  std::string host;
  int pid = 0;
  Heartbeat heartbeat;
  double writing_seconds = 0;  // Since it began the checkpoint that it is writing, if any.
  double stalled_seconds = 0;  // Since its step or activity last changed.
  double silent_seconds = 0;   // Since it was last heard, or since the service started.
};

struct RankedEvent {
  int rank = 0;
  Event event;
};

// The coordinator's gRPC server. It answers from memory and queues what workers report
// for the supervisor, so slow storage never delays a worker's call. Thread-safe.
class Service {
 public:
  // It listens on loopback if the workers are `local`, and otherwise on every interface, with TLS.
  // What `assigner` refers to must outlive it.
  static absl::StatusOr<std::unique_ptr<Service>> Start(JoinReply join_reply, Assigner assigner,
                                                        int workers, bool local);

  virtual ~Service() = default;

  virtual const std::string& address() const = 0;

  // A random secret that every call must carry.
  virtual const std::string& token() const = 0;

  // In PEM, made for this server alone. Empty if the workers are local.
  virtual const std::string& certificate() const = 0;

  // Each event once, and each rank's in order. Waits up to `seconds` for the first.
  virtual std::vector<RankedEvent> TakeEvents(double seconds) = 0;

  // By rank.
  virtual std::vector<WorkerState> workers() const = 0;

  // Rank 0 gets these with the reply to its next report.
  virtual void RequestSave() = 0;
  virtual void RequestStop() = 0;

  // As Assigner::Rebalance.
  virtual int64_t Rebalance(std::vector<double> speeds) = 0;
};

}  // namespace drover
