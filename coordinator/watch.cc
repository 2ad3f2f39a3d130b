#include "coordinator/watch.h"

#include <unistd.h>

#include <algorithm>

#include "cluster/launch/signals.h"
#include "common/console.h"
#include "coordinator/attempt.h"
#include "coordinator/event_log.h"
#include "coordinator/orders.h"

namespace drover {
namespace {

constexpr double kTickSeconds = 0.2;
constexpr double kSecondsToExplain = 3;

constexpr int kRanksShown = 8;

}  // namespace

Watch::Watch(const Parts& parts)
    : parts_(parts),
      job_(parts.start.job()),
      narrator_(job_),
      balancer_(static_cast<int>(parts.service.workers().size())),
      ready_(balancer_.shares().size()),
      step_(parts.start.step()) {}

Ending Watch::UntilEnd(Process& launcher, const Path& log) {
  for (Stopwatch tick;;) {
    // Workers have their reports acknowledged before they exit, so none is missed in this order.
    const std::optional<int> exit_code = launcher.Wait(0);
    for (const RankedEvent& next : parts_.service.TakeEvents(exit_code ? 0 : kTickSeconds)) {
      if (next.event.has_failure()) return Diagnose(next, launcher, log);
      if (absl::Status handled = Handle(next.rank, next.event); !handled.ok()) return {handled};
    }
    if (exit_code == 0) return {};
    if (exit_code) return ExplainExit(*exit_code, parts_.service.workers(), log);
    if (tick.seconds() < kTickSeconds / 2) continue;

    parts_.pulse.Touch();
    const bool was_suspended = tick.Lap() > kSecondsToExplain;  // Then so were the heartbeats.
    if (was_suspended) SleepFor(1);
    const std::vector<WorkerState> workers = parts_.service.workers();
    if (Ending late = CheckDeadlines(workers, job_.timeouts()); !late.status.ok()) return late;
    if (Exists(parts_.run.rollbacks().record(parts_.start.rollbacks() + 1))) return {};
    if (absl::Status ordered = GiveOrders(); !ordered.ok()) return {ordered};
    if (job_.recovery().rebalance()) Rebalance(workers);
    Show(workers);
  }
}

Ending Watch::Diagnose(const RankedEvent& failure, Process& launcher, const Path& log) {
  Ending ending = ExplainFailure(failure.rank, failure.event.failure(), parts_.service.workers());
  if (ending.rank || absl::IsOutOfRange(ending.status)) return ending;
  // A collective broke and nobody is to blame yet. If a peer died, the launcher will say which.
  if (const std::optional<int> exit_code = launcher.Wait(kSecondsToExplain)) {
    Ending exit = ExplainExit(*exit_code, parts_.service.workers(), log);
    if (exit.rank && exit.rank != failure.rank) return exit;
  }
  return ending;
}

absl::Status Watch::Handle(int rank, const Event& event) {
  switch (event.kind_case()) {
    case Event::kReady:
      ready_[rank] = event.ready();
      if (rank < kRanksShown) {
        const WorkerState worker = parts_.service.workers()[rank];
        Say("rank %d: process %d on %s; %s; threads: %d", rank, worker.pid, worker.host,
            event.ready().hardware(), event.ready().threads());
      }
      break;
    case Event::kStep:
      step_ = event.step().step();
      narrator_.OnStep(event.step());
      return parts_.metrics.Add(job_, event.step());
    case Event::kEvaluation:
      narrator_.OnEvaluation(event.evaluation());
      return parts_.metrics.Add(job_, event.evaluation());
    case Event::kShardWritten:
      if (rank == 0) RETURN_IF_ERROR(parts_.metrics.Sync());  // Its step's lines came before it.
      return parts_.publisher.Add(rank, event.shard_written(),
                                  parts_.timesheet.Figures(event.shard_written().seconds()));
    case Event::kNote:
      SayLine(event.note());
      break;
    case Event::kFailure:
    case Event::KIND_NOT_SET:
      break;
  }
  return absl::OkStatus();
}

absl::Status Watch::GiveOrders() {
  RETURN_IF_ERROR(CheckStillNewest(parts_.run, parts_.attempt));
  if (StopSignals::insisted()) return Failure("interrupted again, so stopped without saving");
  if (!stopping_ && (StopSignals::requested() || IsStopOrdered(parts_.run, parts_.series))) {
    stopping_ = true;
    Say("Saving and stopping after this step.%s",
        ::isatty(STDERR_FILENO) == 1 ? " Press Ctrl-C again to stop without saving." : "");
    parts_.service.OrderStop();
  }
  if (TakeSaveOrder(parts_.run) || parts_.publisher.TakeTimedSave()) parts_.service.OrderSave();
  return absl::OkStatus();
}

void Watch::Rebalance(const std::vector<WorkerState>& workers) {
  std::vector<Effort> efforts;
  efforts.reserve(workers.size());
  for (const WorkerState& worker : workers) efforts.push_back(worker.heartbeat.effort());
  if (!balancer_.Observe(efforts)) return;
  const std::vector<double>& shares = balancer_.shares();
  const int64_t step = parts_.service.Rebalance(shares);
  const auto slowest = static_cast<int>(std::ranges::min_element(shares) - shares.begin());
  SayEvent(
      parts_.run, "rebalance", step,
      absl::StrFormat("from step %d, the slowest, rank %d on %s, gets %.0f%% of an equal share",
                      step, slowest, workers[slowest].host,
                      100 * shares[slowest] * static_cast<double>(shares.size())));
}

void Watch::Show(const std::vector<WorkerState>& workers) {
  const std::string progress = narrator_.Progress(workers[0].heartbeat.activity());
  ShowProgress(progress);
  parts_.timesheet.Observe(workers[0].heartbeat.seconds());
  double peak_flops = 0;
  for (const Ready& ready : ready_) peak_flops += ready.peak_flops();
  parts_.board.Update([&](RunStatus& status) {
    parts_.timesheet.CopyTo(status);
    if (step_ > parts_.start.step()) status.set_peak_flops(peak_flops);
    if (step_ > parts_.start.step()) status.set_state(state::kRunning);
    if (stopping_) status.set_state(state::kStopping);
    status.set_step(step_);
    status.set_saved_step(parts_.publisher.newest_step());
    status.set_progress(progress);
    status.clear_workers();
    for (int rank = 0; rank < std::ssize(workers); ++rank) {
      if (!workers[rank].joined) continue;
      WorkerStatus& shown = *status.add_workers();
      shown.set_rank(rank);
      shown.set_host(workers[rank].host);
      shown.set_pid(workers[rank].pid);
      shown.set_step(workers[rank].heartbeat.step());
      shown.set_activity(workers[rank].heartbeat.activity());
      shown.set_silent_seconds(workers[rank].silent_seconds);
      shown.set_share(balancer_.shares()[rank]);
      shown.set_device(ready_[rank].hardware());
      shown.set_tokens_per_second(workers[rank].heartbeat.tokens_per_second());
      shown.set_data_wait_share(workers[rank].heartbeat.data_wait_share());
      shown.set_memory_bytes(workers[rank].heartbeat.memory_bytes());
    }
  });
}

}  // namespace drover
