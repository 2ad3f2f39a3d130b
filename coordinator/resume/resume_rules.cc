#include "coordinator/resume/resume_rules.h"

#include <algorithm>
#include <array>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/job/data_sources.h"
#include "common/job/phases.h"
#include "coordinator/resume/job_keys.h"

namespace drover {
namespace {

constexpr std::string_view kRemedy = "Restore it, or train in a new folder.";

std::string PhasePrefix(int phase) { return absl::StrCat("phases.", phase, "."); }

// Returns whether `key` may never change in a run that has reached `current_phase`, because the
// steps already taken depend on it.
bool IsFixed(const std::string& key, int current_phase) {
  if (key == "model.preset" || key == "model.from" || key.ends_with("dropout_prob")) return false;
  for (int phase = 0; phase <= current_phase; ++phase) {
    const std::string prefix = PhasePrefix(phase);
    if (key == prefix + "length" || key == prefix + "global_batch") return true;
    if (key == prefix + "mask_probability" || key == prefix + "num_hidden_layers") return true;
    if (key == prefix + "steps" && phase < current_phase) return true;
  }
  return key.starts_with("model.") || key.starts_with("objective.") ||
         key.starts_with("distill.") || key == "optimizer.name" || key == "seed" ||
         key == "data.snap_to_sentences";
}

// Returns whether `key` sets the weights of a mix that a phase up to `current_phase` may have used.
bool IsMixWeight(const std::string& key, int current_phase) {
  if (key.ends_with(".path")) return false;
  for (int phase = 0; phase <= current_phase; ++phase) {
    if (key.starts_with(PhasePrefix(phase) + "data.")) return true;
  }
  return key.starts_with("data.mix") || key == "data.temperature";
}

// Returns whether `change` only gives a data set's new path.
bool IsMove(const KeyChange& change) {
  return (change.key().ends_with(".path") || change.key().starts_with("evaluation.data.")) &&
         !change.before().empty() && !change.after().empty();
}

absl::Status RefuseChange(const JobFile& file, const KeyChange& change, std::string_view suffix) {
  const std::string before = change.before().empty() ? "without it" : "with " + change.before();
  return file.Error(change.key(), absl::StrFormat("is %s, but this run was trained %s%s",
                                                  change.after().empty() ? "unset" : change.after(),
                                                  before, suffix));
}

// Returns whether `key` only says where and how the run executes, such as paths, devices and
// timeouts. Such a key may change at any time, even after the run has finished.
bool IsExecutionSetting(const std::string& key) {
  constexpr std::array kPrefixes = {
      "data.",       "model.preset", "model.from",       "device", "threads",
      "micro_batch", "recompute",    "overlap",          "nccl.",  "timeouts.",
      "recovery.",   "notify.",      "evaluation.tasks."};
  return std::ranges::any_of(kPrefixes,
                             [&](const char* prefix) { return key.starts_with(prefix); });
}

bool IsWarmupOver(const Job& job, int64_t step) {
  // In these styles, the length of the warm-up also shapes the decay that follows it.
  if (DecaysAfterWarmup(job.schedule())) return false;
  return job.schedule().has_learning_rate()
             ? job.schedule().warmup_steps() <= step
             : PhaseOf(job, step).warmup_steps() <= LocateStep(job, step).steps_before + 1;
}

// Returns whether the learning-rate schedule had decayed to its end at `saved`: at the last step of
// the run, or at the last step of a phase that has its own schedule and that `job` makes longer.
bool HasFullyDecayed(const CheckpointManifest& saved, const Job& job) {
  const Job& previous = saved.job();
  if (saved.step() == 0 || previous.schedule().decay_power() == 0) return false;
  if (const Phase& phase = PhaseOf(previous, saved.step());
      previous.schedule().style() == SCHEDULE_STYLE_WSD &&
      DecaySteps(previous.schedule(), phase,
                 phase.has_learning_rate() ? phase.steps() : TotalSteps(previous)) == 0) {
    return false;
  }
  if (saved.step() == TotalSteps(previous)) return true;
  return !previous.schedule().has_learning_rate() &&
         LocateStep(previous, saved.step()).is_last_step && saved.step() < TotalSteps(job) &&
         !LocateStep(job, saved.step()).is_last_step;
}

// Returns why a change of `key` would affect none of the steps that `job` has left after `saved`,
// or "" if the change is still in time.
std::string WhyTooLate(const std::string& key, const CheckpointManifest& saved, const Job& job) {
  const int64_t step = saved.step();
  const PhasePosition position = LocateStep(job, step);
  const std::string current = PhasePrefix(position.index);
  if (IsExecutionSetting(key) || IsSetByDrover(key) || key == current + "steps") return "";
  if (step == TotalSteps(job) && !key.starts_with("phases.")) return "it has finished";
  for (int phase = 0; phase < position.index + (position.is_last_step ? 1 : 0); ++phase) {
    if (!key.starts_with(PhasePrefix(phase))) continue;
    // Switching between per-phase schedules and one for the whole run changes the keys of finished
    // phases too, and is allowed.
    if (job.schedule().has_learning_rate() != saved.job().schedule().has_learning_rate()) return "";
    return step == TotalSteps(job) ? "it has finished" : "that phase is over";
  }
  if (key == current + "restart_bias_correction") return "that phase has begun";
  const bool same_kind =
      job.schedule().has_learning_rate() == saved.job().schedule().has_learning_rate();
  const bool of_warmup = key == current + "warmup_steps" || key == "schedule.warmup_steps";
  const bool over =
      HasFullyDecayed(saved, job) || (IsWarmupOver(job, step) && IsWarmupOver(saved.job(), step));
  return of_warmup && same_kind && over ? "its warm-up is over" : "";
}

// Returns whether `job` has steps after `step` that do not begin with a new phase's own warm-up.
bool ContinuesWithoutWarmup(const Job& job, int64_t step) {
  if (step >= TotalSteps(job)) return false;
  return !LocateStep(job, step).is_last_step || PhaseOf(job, step + 1).warmup_steps() == 0;
}

}  // namespace

absl::Status CheckSameData(const CheckpointManifest& saved, const JobFile& file,
                           const CheckpointManifest& start) {
  constexpr std::string_view kDataRemedy =
      "Restore it. For other data, add a phase that has its own, or use `drover fork`.";
  const auto other_text = [&](const std::string& key, const DataSource& previous) {
    return file.Error(
        key, absl::StrCat("has other text or another vocabulary than this run was trained on (",
                          previous.mix().empty() ? previous.path() : "a mix", "). ", kDataRemedy));
  };
  const int current = LocateStep(saved.job(), saved.step()).index;
  for (int i = 0; i <= std::min(current, file.job.phases_size() - 1); ++i) {
    const auto fingerprint_in = [i](const CheckpointManifest& manifest) {
      return i < manifest.phase_fingerprints_size() ? manifest.phase_fingerprints(i) : "";
    };
    if (fingerprint_in(saved) != fingerprint_in(start)) {
      return other_text(PhasePrefix(i) + "data", DataOfPhase(saved.job(), i));
    }
  }
  if (saved.data_fingerprint() != start.data_fingerprint()) {
    return other_text(file.job.data().mix().empty() ? "data.path" : "data.mix",
                      MainData(saved.job()));
  }
  for (const KeyChange& change : ChangesBetween(saved.job(), file.job)) {
    if (IsMixWeight(change.key(), current))
      return RefuseChange(file, change, absl::StrCat(". ", kDataRemedy));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<KeyChange>> CheckResume(const CheckpointManifest& saved,
                                                   const JobFile& file,
                                                   const CheckpointManifest& start) {
  RETURN_IF_ERROR(CheckSameData(saved, file, start));
  const PhasePosition position = LocateStep(saved.job(), saved.step());
  std::vector<KeyChange> changes = ChangesBetween(saved.job(), file.job);
  for (const KeyChange& change : changes) {
    if (IsFixed(change.key(), position.index))
      return RefuseChange(file, change, absl::StrCat(". ", kRemedy));
  }
  if (const int length = EvaluationLength(saved.job()); length != EvaluationLength(file.job)) {
    return file.Error("evaluation.length",
                      absl::StrFormat("must stay %d, or the run's scores could not be compared. To "
                                      "score it at another length, use `drover eval --length`.",
                                      length));
  }
  if (const int64_t steps = file.job.phases(position.index).steps();
      steps <= position.steps_before) {
    return file.Error(PhasePrefix(position.index) + "steps",
                      absl::StrFormat("is %d, but this run has already taken %d. %s", steps,
                                      position.steps_before + 1, kRemedy));
  }
  for (const KeyChange& change : changes) {
    if (IsMove(change)) continue;
    if (const std::string why = WhyTooLate(change.key(), saved, file.job); !why.empty()) {
      return RefuseChange(file, change,
                          absl::StrCat(" and ", why,
                                       ", so the change would have no effect. Restore it, go back "
                                       "to an earlier step, or train in a new folder."));
    }
  }
  return changes;
}

void AddScheduleRestarts(const CheckpointManifest& saved, const Job& earlier, Job& job) {
  std::set<int64_t> steps;
  for (const Job* source : {&saved.job(), &earlier, static_cast<const Job*>(&job)}) {
    for (const ScheduleRestart& restart : source->schedule().restarts()) {
      steps.insert(restart.after_step());
    }
  }
  if (HasFullyDecayed(saved, job)) steps.insert(saved.step());
  job.mutable_schedule()->clear_restarts();
  for (const int64_t step : steps) {
    if (ContinuesWithoutWarmup(job, step))
      job.mutable_schedule()->add_restarts()->set_after_step(step);
  }
}

}  // namespace drover
