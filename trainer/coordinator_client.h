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
// A background thread delivers events and doubles as the heartbeat. If it loses the coordinator,
// nothing that the worker does could be published any more, so it ends the process.
class CoordinatorClient {
 public:
  // Introduces this rank to the attempt's coordinator, and starts the heartbeat.
  static absl::StatusOr<std::unique_ptr<CoordinatorClient>> Join(const AttemptRecord& attempt,
                                                                 int rank);

  // Waits, within the job's deadline, until every event has been delivered.
  virtual ~CoordinatorClient() = default;

  virtual int rank() const = 0;

  // The job and the step to resume from. It never changes.
  virtual const JoinReply& join_reply() const = 0;

  // The only call that waits for the network.
  virtual absl::StatusOr<Assignment> GetAssignment(int64_t step) = 0;

  // Events arrive in order, each once.
  virtual void Send(Event event) = 0;

  // Tells the user. NoteOnce is for what every rank would say: it does nothing but on rank 0.
  void Note(std::string text);
  void NoteOnce(std::string text);

  // `suspect_steps` matter only if `status` is Diverged.
  void SendFailure(const absl::Status& status, Range suspect_steps = {});

  // What the next heartbeat will say. The coordinator takes a worker whose activity does not change
  // for stalled, after a time that depends on `use`.
  virtual void SetActivity(int64_t step, TimeCategory use, std::string activity) = 0;
  void SetWaitingForPeers(int64_t step);

  // The checkpoint that is being written in the background, or 0.
  virtual void SetWriting(int64_t step) = 0;

  // Call once a step, when this rank has computed its part.
  virtual void AddComputeTotals(int64_t tokens) = 0;

  // `gauge` adds its readings to each heartbeat that is sent. It is called from another thread.
  using Gauge = std::function<void(Heartbeat&)>;
  virtual void AddGauge(Gauge gauge) = 0;

  // With the time counted up to now.
  virtual Heartbeat heartbeat() = 0;

  // The latest that have arrived.
  virtual ControlRequests orders() const = 0;
};

}  // namespace drover
