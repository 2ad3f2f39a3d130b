#include "cli/report/model_card.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifacts/hf/hub/hub.h"
#include "artifacts/tensor_layout.h"
#include "cli/report/lineage.h"
#include "common/console.h"
#include "common/job/data_sources.h"
#include "common/job/heads.h"
#include "common/job/job_file.h"
#include "common/job/job_values.h"
#include "common/json.h"
#include "common/version.h"
#include "coordinator/resume/job_keys.h"
#include "coordinator/run/scores.h"

namespace drover {
namespace {

using absl::StrAppend;
using absl::StrAppendFormat;

// Returns the Hub name of the model that `model` derives from, or "" if there is none. A resolved
// job's local paths are absolute, so any other name in it is a Hub name.
std::string HubBaseModel(const StoredModel& model, const std::string& name) {
  const Job* job = model.job();
  if (job == nullptr) return hub::IsHubName(name) ? hub::WithoutRevision(name) : "";
  const std::string& parent =
      job->model().has_from() ? job->model().from() : job->distill().teacher();
  return Path(parent).is_absolute() ? "" : hub::WithoutRevision(parent);
}

std::string RecipeSection(Job job) {
  job.clear_notify();
  job.mutable_recovery()->clear_health_check();
  ForEachDataPath(
      job, [](const std::string& /*key*/, std::string& path) { path = WithoutFolders(path); });
  for (NamedTask& named_task : *job.mutable_evaluation()->mutable_tasks()) {
    EvaluationTask& task = *named_task.mutable_value();
    task.set_train(WithoutFolders(task.train()));
    task.set_dev(WithoutFolders(task.dev()));
    task.clear_arguments();
  }
  if (job.model().has_from()) job.mutable_model()->set_from(WithoutFolders(job.model().from()));
  if (job.has_distill())
    job.mutable_distill()->set_teacher(WithoutFolders(job.distill().teacher()));
  return absl::StrCat("\n## Recipe\n\n```yaml\n", JobToYaml(job), "```\n");
}

std::string ChangesSection(const CheckpointManifest& manifest) {
  const auto shown = [](const std::string& value) {
    return value.empty() ? "unset" : Dump(WithoutFolders(value));
  };
  std::string text;
  for (const JobChange& entry : manifest.history()) {
    for (const KeyChange& change : entry.keys()) {
      // A change that only moved a file to another folder is skipped too.
      if (shown(change.before()) == shown(change.after()) || IsShellCommandKey(change.key()) ||
          absl::StrContains(change.key(), ".arguments."))
        continue;
      StrAppendFormat(&text, "after step %d: %s from %s to %s\n", entry.after_step(), change.key(),
                      shown(change.before()), shown(change.after()));
    }
  }
  if (text.empty()) return "";
  return "\n## Changes during training\n\nThe recipe has the last values.\n\n```\n" + text +
         "```\n";
}

std::string ResultsSection(const Scoreboard& board, bool is_task) {
  std::string text = "\n## Results\n\n";
  if (board.scores().empty()) return text + "The run had no evaluation up to this step.\n";
  if (board.collapsed())
    text += "**The model has collapsed: it makes the same guesses for any text.**\n\n";
  if (const Json& last = board.last_evaluation(); !last.is_null()) {
    const std::string length = Dump(last.value("length", Json()));
    StrAppendFormat(
        &text, "Measured after step %s on %s.\n\n", Dump(last.value("step", Json())),
        is_task ? absl::StrFormat("a sample of the dev set, at length %s", length)
                : absl::StrFormat("the run's held-out text, at length %s with fixed masks. Losses "
                                  "and context gain are in nats",
                                  length));
  }
  text += "| Measure | Value | 95% interval | Step | At step 0 |\n|---|---|---|---|---|\n";
  for (const Score& score : board.scores()) {
    const Json& interval = score.latest.interval;
    const bool has_interval = interval.size() == 2 && interval.is_array() &&
                              interval[0].is_number() && interval[1].is_number();
    StrAppendFormat(
        &text, "| `%s` | %.4f%s | %s | %d | %s |\n", score.name, score.latest.value,
        score.collapsed ? " (collapsed)" : TrainedOnMark(score.share_in_training),
        has_interval
            ? absl::StrFormat("%.4f to %.4f", interval[0].get<double>(), interval[1].get<double>())
            : "",
        score.latest.step, score.first.step == 0 ? absl::StrFormat("%.4f", score.first.value) : "");
  }
  return text;
}

}  // namespace

std::string ModelCard(const StoredModel& model, const std::string& name) {
  const ModelConfig& config = model.config();
  const Job* job = model.job();
  std::string card =
      absl::StrFormat("---\nlibrary_name: %s\n",
                      HasEmbeddingHead(config) ? "sentence-transformers" : "transformers");
  const bool head_is_untrained = job != nullptr && LeavesMaskedLmHeadUntrained(*job);
  if (model.CheckHasHead(config.head()).ok() && !head_is_untrained)
    StrAppend(&card, "pipeline_tag: ", SpecOf(config.head()).hf_pipeline_tag, "\n");
  if (const std::string parent = HubBaseModel(model, name); !parent.empty()) {
    StrAppend(&card, "base_model: ", Dump(parent), "\n");
  }
  if (const std::string license = model.License(); !license.empty())
    StrAppend(&card, "license: ", license, "\n");
  StrAppendFormat(&card, "tags: [drover, %s]\n---\n\n# Model card\n\n", NameOf(config.family()));
  StrAppendFormat(&card,
                  "An encoder of the `%s` family, with %d layers of width %d and %s parameters",
                  NameOf(config.family()), config.num_hidden_layers(), config.hidden_size(),
                  WithCommas(model.parameters()));
  if (job == nullptr || !model.run()) {
    return absl::StrCat(card, ". Drover ", kVersion,
                        " converted it, and did not change its weights.\n");
  }
  const char* const trained = HasTaskHead(config) ? "fine-tuned" : "pretrained";
  StrAppendFormat(&card, ". Drover %s it for %s steps.\n",
                  job->has_distill() ? "distilled" : trained, WithCommas(model.training().step()));
  if (const std::vector<int64_t> steps = model.AveragedSteps(); !steps.empty()) {
    StrAppend(&card, "\nThe weights are the mean of those after the steps ",
              absl::StrJoin(steps, ", "),
              ". The results below were measured during training, and not on that mean.\n");
  }
  if (head_is_untrained)
    card += "\n**Its masked-LM head was not trained.** Fine-tune it before you use it.\n";
  if (model.IsOfDivergedRun())
    card += "\n**Its run diverged.** Check its scores before you use it.\n";
  return card +
         ResultsSection(Scoreboard::Read(*model.run(), model.training().step()),
                        HasTaskHead(config)) +
         LineageSection(model) + ChangesSection(*model.manifest()) + RecipeSection(*job);
}

}  // namespace drover
