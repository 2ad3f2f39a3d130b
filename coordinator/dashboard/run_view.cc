#include "coordinator/dashboard/run_view.h"

#include <algorithm>
#include <cmath>

#include "artifacts/checkpoint/checkpoint.h"
#include "artifacts/cost_model.h"
#include "common/clock.h"
#include "common/job/job_file.h"
#include "common/job/phases.h"
#include "common/json_parser.h"
#include "common/manifest_io.h"
#include "coordinator/dashboard/warnings.h"
#include "coordinator/health/straggler.h"
#include "coordinator/reporting/eta.h"
#include "coordinator/reporting/time_breakdown.h"
#include "coordinator/resume/job_keys.h"

namespace drover::dashboard {
namespace {

constexpr size_t kRecentSteps = 50;
constexpr size_t kMaxEvents = 200;
constexpr int64_t kMaxTrustRatioSteps = 200;

// Parses a line of events.jsonl or details.jsonl. Returns null unless the line is an object with a
// kind and a step.
Json ParseLogLine(std::string_view text) {
  Json line = ParseJson(text).value_or(Json());
  const bool valid = line.is_object() && line["kind"].is_string() && line["step"].is_number();
  return valid ? line : Json();
}

int64_t CurrentStep(const Job& job, const RunStatus& status) {
  return std::clamp<int64_t>(status.step(), 1, TotalSteps(job));
}

Json Phases(const Job& job) {
  Json phases = Json::array();
  int64_t before = 0;
  for (const Phase& phase : job.phases()) {
    phases.push_back({{"first_step", before + 1},
                      {"last_step", before + phase.steps()},
                      {"length", phase.length()},
                      {"global_batch", phase.global_batch()}});
    before += phase.steps();
  }
  return phases;
}

// Returns the overview's `data`: how many epochs the run has read and will read. The values are
// null until the coordinator has reported each phase's epoch size. The steps from before a fork
// changed the data do not count.
Json DataProgress(const Job& job, const RunStatus& status) {
  Json data = {{"epoch", {}}, {"planned_epochs", {}}, {"shards", {}}, {"shards_read", {}}};
  if (status.examples_per_epoch_size() != job.phases_size()) return data;
  double epoch = 0;
  double planned = 0;
  int64_t phase_end = 0;
  for (int i = 0; i < job.phases_size(); ++i) {
    const Phase& phase = job.phases(i);
    const double epochs_per_step =
        phase.global_batch() / static_cast<double>(status.examples_per_epoch(i));
    const int64_t before = std::max(phase_end, job.data().start().after_step());
    phase_end += phase.steps();
    const auto epochs_through = [&](int64_t step) {
      return epochs_per_step * static_cast<double>(std::max<int64_t>(0, step - before));
    };
    planned += epochs_through(phase_end);
    epoch += epochs_through(std::min(status.step(), phase_end));
  }
  const auto shards_read = static_cast<int64_t>(std::fmod(epoch, 1) * status.shards());
  data = {{"epoch", epoch},
          {"planned_epochs", planned},
          {"shards", status.shards()},
          {"shards_read", shards_read}};
  return data;
}

Json Checkpoints(const RunDir& run, const Job& job) {
  Json checkpoints = Json::array();
  for (const int64_t step : CheckpointSteps(run).value_or(std::vector<int64_t>())) {
    checkpoints.push_back({{"step", step}, {"bytes", CheckpointBytes(job.model())}});
  }
  return checkpoints;
}

Json RanksOf(const std::vector<const WorkerStatus*>& workers) {
  Json ranks = Json::array();
  for (const WorkerStatus* worker : workers) ranks.push_back(worker->rank());
  return ranks;
}

}  // namespace

RunView::RunView(const RunDir& run, std::string name)
    : run_(run),
      name_(std::move(name)),
      status_(run),
      curves_(run.metrics(), run.task_scores()),
      event_lines_(run.events()),
      detail_lines_(run.details()) {}

absl::StatusOr<RunStatus> RunView::Status() {
  const std::scoped_lock lock(mutex_);
  return status_.Poll();
}

absl::StatusOr<Json> RunView::Overview() {
  const std::scoped_lock lock(mutex_);
  const absl::StatusOr<RunStatus> polled = status_.Poll();
  RunStatus status = polled.ok() ? *polled : LastWrittenStatus(run_);
  if (!polled.ok()) status.set_message(polled.status().message());
  RETURN_IF_ERROR(RefreshJob());
  curves_.Refresh();
  RefreshEvents();
  RefreshDetails();

  const double age = UnixSeconds() - status.written_at();
  const StragglerReport ranks = FindStragglers(status, job_.timeouts());
  Json overview = {
      {"name", name_},
      {"path", run_.root().string()},
      {"status", Json::parse(ToJson(status, /*with_zeros=*/true))},
      {"age_seconds", status.written_at() > 0 ? std::max(age, 0.0) : NAN},
      {"phase", LocateStep(job_, CurrentStep(job_, status)).index},
      {"phases", Phases(job_)},
      {"warnings", Warnings(job_, status, curves_, FreeBytes(run_.root()).value_or(INT64_MAX))},
      {"straggler_ranks", RanksOf(ranks.stragglers)},
      {"silent_ranks", RanksOf(ranks.silent)},
      {"data", DataProgress(job_, status)},
      {"checkpoints", Checkpoints(run_, job_)},
      {"marks", Marks(status)},
      {"events", events_},
      {"guesses", sample_predictions_},
      {"job", job_text_},
      {"settings", settings_},
      {"scores", curves_.scores().ToJson()}};
  Scoreboard finetuning;
  finetuning.AddFinetuneResults(run_);
  overview["scores"].update(curves_.task_scores().ToJson());
  overview["scores"].update(finetuning.ToJson());
  overview["collapsed"] = curves_.scores().collapsed() || finetuning.collapsed();
  overview.update(RecentAverages(status));
  for (const char* category : kTimeCategoryNames) {
    overview["time"][category] = status.time().contains(category) ? status.time().at(category) : 0;
  }
  return overview;
}

Json RunView::CurvesIn(Range range, int64_t points, Axis axis) {
  const std::scoped_lock lock(mutex_);
  curves_.Refresh();
  return curves_.Downsample(axis, range, points);
}

Json RunView::TrustRatios() {
  const std::scoped_lock lock(mutex_);
  RefreshDetails();
  Json result = {{"step", Json::array()}, {"tensors", Json::object()}};
  const Range all{.begin = 0, .end = std::ssize(trust_ratios_)};
  const int64_t points = std::min(kMaxTrustRatioSteps, all.size());
  for (int64_t i = 0; i < points; ++i) {
    Json& line = trust_ratios_[EvenSplit(all, i, points).end - 1];
    result["step"].push_back(line["step"]);
    for (const auto& [name, ratio] : line["tensors"].items()) result["tensors"][name][i] = ratio;
  }
  return result;
}

absl::Status RunView::RefreshJob() {
  ASSIGN_OR_RETURN(std::string text, ReadFile(run_.job()));
  if (text == job_text_ && TotalSteps(job_) > 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(JobFile file, ParseJob(text, run_.job().string(), {}));
  const auto is_complete = [](const Phase& phase) {
    return phase.steps() * phase.global_batch() > 0;
  };
  if (file.job.phases().empty() || !std::ranges::all_of(file.job.phases(), is_complete)) {
    return file.Error("phases", "is incomplete. Restore the file.");
  }
  job_ = std::move(file.job);
  settings_ = ComparableValues(job_);
  job_text_ = std::move(text);
  return absl::OkStatus();
}

void RunView::RefreshEvents() {
  const auto reset = [this] {
    events_.clear();
    restarts_.clear();
  };
  event_lines_.Poll(reset, [this](std::string_view text) {
    Json event = ParseLogLine(text);
    if (event.is_null()) return;
    const bool rollback = event["kind"] == "rollback";
    if (event["kind"] == "fork") {
      restarts_.push_back(
          {{"step", event["step"]}, {"kind", "fork"}, {"message", event["message"]}});
    } else if (rollback || event["kind"] == "start") {
      restarts_.push_back({{"step", event["step"]},
                           {"kind", rollback ? "rollback" : "restart"},
                           {"message", event["message"]}});
    }
    events_.push_back(std::move(event));
    if (events_.size() > kMaxEvents) events_.pop_front();
  });
}

void RunView::RefreshDetails() {
  const auto reset = [this] {
    trust_ratios_.clear();
    sample_predictions_ = nullptr;
  };
  detail_lines_.Poll(reset, [this](std::string_view text) {
    Json line = ParseLogLine(text);
    if (line.is_null()) return;
    if (line["kind"] == "guesses") {
      sample_predictions_ = {{"step", line["step"]}, {"sentences", line["sentences"]}};
    }
    if (line["kind"] == "trust_ratios") trust_ratios_.push_back(std::move(line));
  });
}

// Returns the overview's headline numbers. Loss, throughput, time left and MFU (the key
// "utilization") are averaged over the last kRecentSteps steps of the current phase.
Json RunView::RecentAverages(const RunStatus& status) const {
  const MetricsTable& train = curves_.train();
  const int64_t step =
      std::clamp<int64_t>(train.steps().empty() ? 1 : train.steps().back(), 1, TotalSteps(job_));
  const size_t recent = std::min<size_t>(kRecentSteps, LocateStep(job_, step).steps_before + 1);
  const double tokens = Mean(train.Last("tokens", recent));
  const double seconds = Mean(train.Last("seconds", recent));
  const double length = tokens / PhaseOf(job_, step).global_batch();
  return {{"loss", Mean(train.Last("loss", recent))},
          {"context_gain", Mean(curves_.eval().Last("context_gain", 1))},
          {"task_accuracy", Mean(curves_.eval().Last("task_accuracy", 1))},
          {"tokens_per_second", tokens / seconds},
          {"seconds_left", SecondsLeft(job_, step, seconds)},
          {"utilization", FlopsPerToken(job_, length, PhaseOf(job_, step)).total() * tokens /
                              seconds / status.peak_flops()}};
}

// Returns the vertical marks for the charts: a fork, each rollback, each start but the run's first,
// and each change of phase so far.
Json RunView::Marks(const RunStatus& status) const {
  Json marks = Json::array();
  bool started = false;
  for (const Json& mark : restarts_) {
    if (mark["kind"] != "restart" || std::exchange(started, true)) marks.push_back(mark);
  }
  for (const Json& phase : Phases(job_)) {
    if (phase["first_step"] == 1 || phase["first_step"] > status.step()) continue;
    marks.push_back({{"step", phase["first_step"]},
                     {"kind", "phase"},
                     {"message", absl::StrFormat("length %s, batch %s", Dump(phase["length"]),
                                                 Dump(phase["global_batch"]))}});
  }
  return marks;
}

}  // namespace drover::dashboard
