#include "cli/report/model_card.h"

#include <fstream>

#include "absl/strings/str_cat.h"
#include "artifacts/hf/hub/hub.h"
#include "artifacts/tensor_layout.h"
#include "common/console.h"
#include "common/job/heads.h"
#include "common/job/job_file.h"
#include "common/job/job_values.h"
#include "common/json.h"
#include "common/json_parser.h"

namespace drover {
namespace {

using absl::StrAppend;
using absl::StrAppendFormat;

// Shortens an absolute path to its last component, and leaves any other name as it is.
std::string WithoutFolders(const std::string& name) {
  return Path(name).is_absolute() ? Path(name).filename().string() : name;
}

// Returns the Hub name of the model that `model` derives from, or "" if there is none. A resolved
// job's local paths are absolute, so any other name in it is a Hub name.
std::string HubBaseModel(const StoredModel& model, const std::string& name) {
  const Job* job = model.job();
  if (job == nullptr) return hub::IsHubName(name) ? hub::WithoutRevision(name) : "";
  const std::string& parent =
      job->model().has_from() ? job->model().from() : job->distill().teacher();
  return Path(parent).is_absolute() ? "" : hub::WithoutRevision(parent);
}

// A card is public, and a line of shell may hold a password or a webhook's address.
bool IsShellLine(const std::string& key) {
  return key == "notify.command" || key == "recovery.health_check";
}

std::string RecipeSection(Job job) {
  job.clear_notify();
  job.mutable_recovery()->clear_health_check();
  if (job.data().has_path()) job.mutable_data()->set_path(WithoutFolders(job.data().path()));
  for (MixedData& part : *job.mutable_data()->mutable_mix())
    part.set_path(WithoutFolders(part.path()));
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
      if (shown(change.before()) == shown(change.after()) || IsShellLine(change.key())) continue;
      StrAppendFormat(&text, "after step %d: %s from %s to %s\n", entry.after_step(), change.key(),
                      shown(change.before()), shown(change.after()));
    }
  }
  if (text.empty()) return "";
  return "\n## Changes during training\n\nThe recipe has the last values.\n\n```\n" + text +
         "```\n";
}

// Returns the run's last evaluation record at or before `step`, or JSON null if there is none.
Json LatestEvaluation(const RunDir& run, int64_t step) {
  Json latest;
  std::ifstream file(run.metrics());
  for (std::string text; std::getline(file, text);) {
    if (text.find(R"("kind":"eval")") == std::string::npos) continue;
    Json line = ParseJson(text).value_or(Json());
    if (line.is_object() && line["step"].is_number() && line["step"] <= step) latest = line;
  }
  return latest;
}

std::string ResultsSection(Json evaluation, bool is_task) {
  std::string text = "\n## Results\n\n";
  if (evaluation.is_null()) return text + "The run had no evaluation up to this step.\n";
  StrAppendFormat(
      &text, "Measured after step %s on %s.\n\n| Measure | Value |\n|---|---|\n",
      Dump(evaluation["step"]),
      is_task ? absl::StrFormat("a sample of the dev set, at length %s", Dump(evaluation["length"]))
              : absl::StrFormat("the run's held-out text, at length %s with fixed masks. Losses "
                                "and context gain are in nats",
                                Dump(evaluation["length"])));
  for (const auto& [key, value] : evaluation.items()) {
    if (value.is_number_float())
      StrAppendFormat(&text, "| `%s` | %.4f |\n", key, value.get<double>());
  }
  return text;
}

}  // namespace

std::string ModelCard(const StoredModel& model, const std::string& name) {
  const ModelConfig& config = model.config();
  const Job* job = model.job();
  std::string card = "---\nlibrary_name: transformers\n";
  if (model.CheckHasHead(config.head()).ok())
    StrAppend(&card, "pipeline_tag: ", SpecOf(config.head()).hf_pipeline_tag, "\n");
  if (const std::string parent = HubBaseModel(model, name); !parent.empty()) {
    StrAppend(&card, "base_model: ", Dump(parent), "\n");
  }
  StrAppendFormat(&card, "tags: [drover, %s]\n---\n\n# Model card\n\n", NameOf(config.family()));
  StrAppendFormat(&card,
                  "An encoder of the `%s` family, with %d layers of width %d and %s parameters",
                  NameOf(config.family()), config.num_hidden_layers(), config.hidden_size(),
                  WithCommas(model.parameters()));
  if (job == nullptr || !model.run()) {
    return card + ". Drover converted it, and did not change its weights.\n";
  }
  const char* const trained = HasTaskHead(config) ? "fine-tuned" : "pretrained";
  StrAppendFormat(&card, ". Drover %s it for %s steps.\n",
                  job->has_distill() ? "distilled" : trained, WithCommas(model.training().step()));
  return card +
         ResultsSection(LatestEvaluation(*model.run(), model.training().step()),
                        HasTaskHead(config)) +
         ChangesSection(*model.manifest()) + RecipeSection(*job);
}

}  // namespace drover
