#include "cli/job/finetune_job.h"

#include <algorithm>
#include <cmath>

#include "common/ranges.h"

namespace drover {
namespace {

constexpr int64_t kMostEvaluations = 20;

void FillInPhase(const TaskSettings& settings, int64_t examples, bool own_schedule, Phase& phase) {
  if (!phase.has_length()) phase.set_length(settings.length);
  if (!phase.has_global_batch()) phase.set_global_batch(settings.batch);
  if (!phase.has_steps()) {
    const double steps = settings.epochs * static_cast<double>(examples) / phase.global_batch();
    phase.set_steps(std::max<int64_t>(settings.least_steps, std::llround(steps)));
  }
  if (!own_schedule) return;
  if (!phase.has_learning_rate()) phase.set_learning_rate(settings.learning_rate);
  if (!phase.has_warmup_steps()) {
    phase.set_warmup_steps(
        std::llround(settings.warmup_share * static_cast<double>(phase.steps())));
  }
}

}  // namespace

absl::StatusOr<JobFile> ParseFinetuneOverrides(const std::vector<std::string>& overrides) {
  ASSIGN_OR_RETURN(JobFile file, ParseJob("", "finetune", overrides));
  const Job& job = file.job;
  for (const auto& [given, key, instead] :
       {std::tuple(job.model().has_from(), "model.from", "MODEL"),
        std::tuple(job.model().has_preset(), "model.preset", "MODEL"),
        std::tuple(job.data().has_path(), "data.path", "--train"),
        std::tuple(!job.data().mix().empty(), "data.mix", "--train")}) {
    if (given) return file.Error(key, absl::StrFormat("follows %s. Remove it.", instead));
  }
  if (job.phases().empty()) file.job.add_phases();
  return file;
}

void FillInSettings(const TaskSettings& settings, int64_t examples, Job& job) {
  Phase& phase = *job.mutable_phases(0);
  FillInPhase(settings, examples, !job.schedule().has_learning_rate(), phase);

  Job usual;
  if (settings.dropout >= 0) {
    usual.mutable_model()->set_hidden_dropout_prob(settings.dropout);
    usual.mutable_model()->set_attention_probs_dropout_prob(settings.dropout);
  }
  usual.mutable_optimizer()->set_name(OPTIMIZER_NAME_ADAMW);
  usual.mutable_optimizer()->set_bias_correction(false);
  usual.mutable_evaluation()->set_every_steps(
      std::max(CeilDiv(examples, phase.global_batch()), phase.steps() / kMostEvaluations));
  usual.mutable_checkpoint()->set_keep(2);
  usual.mutable_checkpoint()->set_keep_older(false);
  usual.mutable_recovery()->set_spike_steps(0);  // A task's loss is too noisy to tell a spike by.
  usual.MergeFrom(job);
  job = std::move(usual);
}

}  // namespace drover
