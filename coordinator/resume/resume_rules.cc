#include "coordinator/resume/resume_rules.h"

#include <algorithm>
#include <array>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/job/phases.h"
#include "coordinator/resume/job_keys.h"

namespace drover {
namespace {

constexpr std::string_view kRemedy = "Restore it, or train in a new folder.";

std::string PhasePrefix(int phase) { return absl::StrCat("phases.", phase, "."); }

// Whether changing `key` would rewrite what a run that is in `current_phase` has done.
bool IsFixed(const std::string& key, int current_phase) {
  if (key == "model.preset" || key == "model.from" || key.ends_with("dropout_prob")) return false;
  for (int phase = 0; phase <= current_phase; ++phase) {
    const std::string prefix = PhasePrefix(phase);
    if (key == prefix + "length" || key == prefix + "global_batch") return true;
    if (key == prefix + "steps" && phase < current_phase) return true;
  }
  return key.starts_with("model.") || key.starts_with("objective.") ||
         key.starts_with("distill.") || key == "optimizer.name" || key == "seed" ||
         key == "data.snap_to_sentences" ||
         (key.starts_with("data.mix") && !key.ends_with(".path"));
}

// Whether `key` says where and how a run is carried out, and nothing of its result.
bool IsAboutTheMachine(const std::string& key) {
  constexpr std::array kPrefixes = {"data.",   "model.preset", "model.from", "device",
                                    "threads", "micro_batch",  "recompute",  "overlap",
                                    "nccl.",   "timeouts.",    "recovery."};
  return std::ranges::any_of(kPrefixes,
                             [&](const char* prefix) { return key.starts_with(prefix); });
}

bool IsWarmupOver(const Job& job, int64_t step) {
  if (job.schedule().style() == SCHEDULE_STYLE_CONTINUOUS) return false;  // It shapes the decay.
  return job.schedule().has_learning_rate()
             ? job.schedule().warmup_steps() <= step
             : PhaseOf(job, step).warmup_steps() <= LocateStep(job, step).steps_before + 1;
}

// Whether the rate had decayed to its end at `saved`, where `job` gives that schedule more steps.
bool HasRunOut(const CheckpointManifest& saved, const Job& job) {
  const Job& was = saved.job();
  if (saved.step() == 0 || was.schedule().decay_power() == 0) return false;
  if (saved.step() == TotalSteps(was)) return true;
  return !was.schedule().has_learning_rate() && LocateStep(was, saved.step()).is_last_step &&
         saved.step() < TotalSteps(job) && !LocateStep(job, saved.step()).is_last_step;
}

// Why a change of `key` would act on none of the steps that `job` has after `saved`, or "".
std::string WhyTooLate(const std::string& key, const CheckpointManifest& saved, const Job& job) {
  const int64_t step = saved.step();
  const PhasePosition position = LocateStep(job, step);
  const std::string current = PhasePrefix(position.index);
  if (IsAboutTheMachine(key) || IsKeptByRun(key) || key == current + "steps") return "";
  if (step == TotalSteps(job) && !key.starts_with("phases.")) return "it has finished";
  for (int phase = 0; phase < position.index + (position.is_last_step ? 1 : 0); ++phase) {
    if (!key.starts_with(PhasePrefix(phase))) continue;
    // One schedule for all phases may take the place of each phase's own.
    if (job.schedule().has_learning_rate() != saved.job().schedule().has_learning_rate()) return "";
    return step == TotalSteps(job) ? "it has finished" : "that phase is over";
  }
  if (key == current + "restart_bias_correction") return "that phase has begun";
  const bool same_kind =
      job.schedule().has_learning_rate() == saved.job().schedule().has_learning_rate();
  const bool of_warmup = key == current + "warmup_steps" || key == "schedule.warmup_steps";
  const bool over =
      HasRunOut(saved, job) || (IsWarmupOver(job, step) && IsWarmupOver(saved.job(), step));
  return of_warmup && same_kind && over ? "its warm-up is over" : "";
}

// Whether `job` goes on after `step` without a warm-up of its own.
bool GoesOnWithoutWarmup(const Job& job, int64_t step) {
  if (step >= TotalSteps(job)) return false;
  return !LocateStep(job, step).is_last_step || PhaseOf(job, step + 1).warmup_steps() == 0;
}

}  // namespace

absl::StatusOr<std::vector<KeyChange>> CheckResume(const CheckpointManifest& saved,
                                                   const JobFile& file,
                                                   const std::string& data_fingerprint) {
  if (saved.data_fingerprint() != data_fingerprint) {
    const DataConfig& was = saved.job().data();
    return file.Error(
        file.job.data().mix().empty() ? "data.path" : "data.mix",
        absl::StrCat("has other text or another vocabulary than this run was trained on (",
                     was.mix().empty() ? was.path() : "a mix", "). ", kRemedy));
  }
  const PhasePosition position = LocateStep(saved.job(), saved.step());
  std::vector<KeyChange> changes = ChangesBetween(saved.job(), file.job);
  const auto refusal = [&](const KeyChange& change, std::string_view ending) {
    return file.Error(change.key(),
                      absl::StrFormat("is %s, but this run was trained with %s%s",
                                      change.after().empty() ? "unset" : change.after(),
                                      change.before().empty() ? "unset" : change.before(), ending));
  };
  for (const KeyChange& change : changes) {
    if (IsFixed(change.key(), position.index)) return refusal(change, absl::StrCat(". ", kRemedy));
  }
  if (const int64_t steps = file.job.phases(position.index).steps();
      steps <= position.steps_before) {
    return file.Error(PhasePrefix(position.index) + "steps",
                      absl::StrFormat("is %d, but this run has already taken %d. %s", steps,
                                      position.steps_before + 1, kRemedy));
  }
  for (const KeyChange& change : changes) {
    if (const std::string why = WhyTooLate(change.key(), saved, file.job); !why.empty()) {
      return refusal(change,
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
  if (HasRunOut(saved, job)) steps.insert(saved.step());
  job.mutable_schedule()->clear_restarts();
  for (const int64_t step : steps) {
    if (GoesOnWithoutWarmup(job, step))
      job.mutable_schedule()->add_restarts()->set_after_step(step);
  }
}

}  // namespace drover
