#include "coordinator/bulletin.h"

#include <utility>

#include "cluster/launch/batch_script.h"
#include "cluster/launch/slurm.h"
#include "common/console.h"
#include "common/host.h"
#include "common/phases.h"
#include "coordinator/dashboard/access.h"
#include "coordinator/event_log.h"
#include "coordinator/run_status.h"
#include "dataloader/order.h"

namespace drover {
namespace {

const char* FinalState(const absl::Status& status) {
  if (status.ok()) return state::kFinished;
  if (absl::IsCancelled(status)) return state::kStopped;
  return absl::IsOutOfRange(status) ? state::kDiverged : state::kFailed;
}

}  // namespace

Bulletin::Bulletin(const RunRequest& request, std::string series, Pulse& pulse)
    : request_(request),
      series_(std::move(series)),
      pulse_(pulse),
      board_(request.run),
      timesheet_(LastWrittenStatus(request.run), series_, request.age) {}

void Bulletin::PostClaim(const Attempt& attempt, std::string_view last_failure) {
  if (std::exchange(has_claimed_, true)) {
    Post(attempt, state::kRecovering, last_failure);
  } else {
    Post(attempt, state::kStarting, "");
  }
}

void Bulletin::StartAttempt(int64_t step) {
  timesheet_.StartAttempt(request_.run, step);
  if (!dashboard_) OpenDashboard();
}

void Bulletin::Post(const Attempt& attempt, const char* state, std::string_view message) {
  pulse_.Touch();
  const Job& job = attempt.start.job();
  Update(attempt, [&](RunStatus& status) {
    status.set_state(state);
    status.set_message(message);
    status.set_attempt(attempt.number);
    status.set_series(series_);
    status.set_rollbacks(attempt.start.rollbacks());
    status.set_total_steps(TotalSteps(job));
    status.set_shards(request_.train.shards_size());
    status.clear_examples_per_epoch();
    for (const Phase& phase : job.phases()) {
      const ExampleOrder order(request_.train, ExampleRecipe::ForTraining(job, phase));
      status.add_examples_per_epoch(order.examples_per_epoch());
    }
    status.clear_progress();
    status.clear_workers();
  });
  board_.Write();
}

void Bulletin::Update(const Attempt& attempt, const std::function<void(RunStatus&)>& change) {
  board_.Update([&](RunStatus& status) {
    status.set_step(attempt.step);
    status.set_saved_step(attempt.saved_step);
    timesheet_.CopyTo(status);
    change(status);
  });
}

absl::Status Bulletin::Conclude(const Attempt& attempt, const absl::Status& ended) {
  ClearProgress();
  if (!has_claimed_) return ended;
  Post(attempt, FinalState(ended), ended.message());
  if (absl::IsAlreadyExists(ended)) return ended;  // The run's history is now another process's.
  LogEvent(request_.run, FinalState(ended), attempt.step, ended.message());
  if (ended.ok()) return ended;

  const std::string saved = attempt.saved_step == 0
                                ? "No step was saved"
                                : absl::StrFormat("Step %d of %d is saved", attempt.saved_step,
                                                  TotalSteps(attempt.start.job()));
  if (absl::IsCancelled(ended)) {
    return Stopped("stopped. %s; run the same command to resume.", saved);
  }
  return {ended.code(), absl::StrFormat("%s\n%s.", ended.message(), saved)};
}

// Training does not need it, and goes on without.
void Bulletin::OpenDashboard() {
  absl::StatusOr<Dashboard> opened = Dashboard::Start({request_.run}, Priority::kLowest);
  if (!opened.ok()) {
    Say("warning: there is no dashboard: %s", opened.status().message());
    return;
  }
  dashboard_ = *std::move(opened);
  StorePageToken(request_.run, dashboard_->token());
  board_.Update([&](RunStatus& status) { status.set_dashboard_url(dashboard_->url()); });
  if (slurm::OwnJob()) {
    SayLine(LoginNodeHint(request_.run, Variable("SLURM_SUBMIT_HOST")));
  } else if (MayPrintTokenAsMessage()) {
    SayLine("dashboard: " + dashboard_->url_with_token());
  } else {
    Say("dashboard: %s, with the token that `drover status %s` adds", dashboard_->url(),
        ShellQuote(request_.run.root()));
  }
}

}  // namespace drover
