#include "cli/job/check_job.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "artifacts/tensor_layout.h"
#include "cli/job/check_evaluation.h"
#include "cli/job/job_rules.h"
#include "cli/job/resolve_job.h"
#include "cli/report/estimates.h"
#include "common/console.h"
#include "common/job/data_sources.h"
#include "common/job/heads.h"
#include "common/job/job_values.h"
#include "common/job/phases.h"
#include "common/privacy.h"
#include "coordinator/run/attempt.h"
#include "dataloader/example_builder.h"
#include "dataloader/training_order.h"

namespace drover {
namespace {

// Workers verify each part of a shard when they read it. To fail early, the command also verifies
// as many shards as it can read in this time before it starts the workers.
constexpr double kSecondsToVerify = 2;

void PrintModel(const Job& job) {
  const ModelConfig& model = job.model();
  const bool task = HasTaskHead(model);
  Say("model: %s with %s parameters; %s; %s %s bias correction", NameOf(model.family()),
      WithCommas(ParameterCount(model)),
      task ? absl::StrCat("a head for ", PurposeOf(model.head()))
           : absl::StrFormat("pair task %s, %s masking", NameOf(job.objective().pair_task()),
                             NameOf(job.objective().masking())),
      NameOf(job.optimizer().name()), job.optimizer().bias_correction() ? "with" : "without");
  if (!job.has_distill()) return;
  const DistillConfig& distill = job.distill();
  const std::string term = HasEmbeddingHead(model)
                               ? "squared distance"
                               : absl::StrFormat("KL at temperature %g", distill.temperature());
  Say("teacher: %s, %s with %s parameters; loss %g %s + %s", distill.teacher(),
      NameOf(distill.teacher_model().family()), WithCommas(ParameterCount(distill.teacher_model())),
      distill.kl_weight(), term,
      task ? absl::StrFormat("%g task", distill.task_weight())
           : absl::StrFormat("%g masked-LM + %g cosine, at %s positions", distill.mlm_weight(),
                             distill.cosine_weight(), NameOf(distill.positions())));
  if (distill.relation_weight() > 0) {
    Say("relation loss: weight %g, with %d relation heads, against the teacher's layer %d",
        distill.relation_weight(), distill.relation_heads(), distill.relation_layer());
  }
}

void PrintPairLabels(const ObjectiveConfig& objective, double labelled) {
  constexpr double kTooFew = 0.05;
  if (objective.pair_task() == PAIR_TASK_NONE) return;
  Say("  %.0f%% of the examples have a pair label%s", 100 * labelled,
      !objective.match_pair_ends()
          ? ", which punctuation may reveal, because objective.match_pair_ends is false"
      : labelled < kTooFew
          ? ", too few to learn the pair task in this phase. It needs documents of several "
            "sentences, a length that holds two, and data.snap_to_sentences"
          : "");
}

absl::Status PrintPhase(const Job& job, const Dataset& data, int index) {
  const Phase& phase = job.phases(index);
  const SplitInfo& train = data.info(Split::kTrain);
  const ExampleOrder order = OrderOfPhase(job, train, index);
  ASSIGN_OR_RETURN(
      const EpochSummary epoch,
      SummarizeEpoch({data, Split::kTrain, ExampleSpec::ForTraining(job, phase)}, order));
  const int64_t examples = ExamplesOnCurrentData(job, index);
  const double all_epochs = static_cast<double>(examples) / static_cast<double>(epoch.examples);
  Say("phase %d: %s steps of %s examples at length %d (mean %.0f); %s epochs, each covering "
      "%.0f%% of the tokens%s",
      index, WithCommas(phase.steps()), WithCommas(phase.global_batch()), phase.length(),
      epoch.mean_length, FormatEpochs(all_epochs), 100 * epoch.coverage,
      phase.warmup_steps() > phase.steps()  ? "; ends during warm-up"
      : phase.decay_steps() > phase.steps() ? "; shorter than decay_steps, so it decays throughout"
                                            : "");
  PrintPairLabels(job.objective(), epoch.labelled_pairs);
  if (phase.has_num_hidden_layers())
    Say("  with the first %d of %d layers", phase.num_hidden_layers(),
        job.model().num_hidden_layers());
  const std::vector<double> epochs = order.EpochsIn(examples);
  for (size_t k = 0; k < epochs.size() && (epochs.size() > 1 || phase.has_data()); ++k) {
    const MixShare& share = order.mix()[k];
    Say("  %.3g%% from %s, which is %s epochs of it", 100 * share.weight,
        train.mix(share.data_set).folder(), FormatEpochs(epochs[k]));
  }
  WarnOfManyEpochs(job, index, all_epochs);
  return absl::OkStatus();
}

// Opens the job's data. An error names the key of the data set that caused it, where that is clear.
absl::StatusOr<JobData> OpenData(JobFile& file) {
  RETURN_IF_ERROR(CheckDataRules(file));
  const DataSource main = MainData(file.job);
  if (main.mix().empty() && main.path().empty()) {
    return file.Error("data.path", "is missing. Name a folder made by `drover prepare`.");
  }
  MakeDataPathsAbsolute(file.job);
  absl::StatusOr<JobData> data = JobData::Open(file.job);
  if (data.ok()) return data;
  const std::string_view cause = data.status().message();
  std::string key = main.mix().empty() ? "data.path" : "data.mix";
  size_t longest = 0;
  ForEachDataPath(file.job, [&](const std::string& own_key, const std::string& path) {
    if (path.size() <= longest || !cause.starts_with(path)) return;
    longest = path.size();
    key = own_key;
  });
  return file.Error(key, absl::StrCat("is unusable: ", cause));
}

// Warns of settings that are valid, but give a model that few users would expect.
void WarnOfLikelyMistakes(const Job& job) {
  const int64_t steps = TotalSteps(job);
  if (job.schedule().warmup_steps() > steps) {
    Say("warning: the run ends during warm-up, so it will learn little. Lower "
        "schedule.warmup_steps from %d.",
        job.schedule().warmup_steps());
  } else if (job.schedule().decay_steps() > steps) {
    SayLine("warning: the run is shorter than schedule.decay_steps, so it decays throughout");
  }
  if (const int layers = LayersAt(job, steps); layers < job.model().num_hidden_layers()) {
    Say("warning: the last phase does not run all layers, so the final model has %d of the %d",
        layers, job.model().num_hidden_layers());
  }
  if (LeavesMaskedLmHeadUntrained(job)) {
    SayLine("warning: no loss trains the masked-LM head, so the student is only for fine-tuning");
  }
}

absl::Status PrintPlan(const Job& job, const Dataset& data) {
  PrintModel(job);
  Say("data: %s tokens; shards: %d", WithCommas(data.info(Split::kTrain).tokens()),
      data.info(Split::kTrain).shards_size());
  for (int i = 0; i < job.phases_size(); ++i) RETURN_IF_ERROR(PrintPhase(job, data, i));
  WarnOfLikelyMistakes(job);
  if (data.info(Split::kHeldout).tokens() == 0 && job.evaluation().examples() > 0) {
    SayLine("warning: the data has no held-out text, so there will be no evaluation");
  }
  if (job.reproducible() && job.threads() == 0) {
    SayLine(
        "warning: threads is auto, so it follows the number of workers, and the bits may too. "
        "Set threads.");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<MergedJob> EffectiveJob(JobFile file, const Path& run_dir,
                                       CommandSource command_source) {
  if (run_dir.empty()) return BadInput("--run-dir is empty");
  const RunDir run(run_dir);
  RETURN_IF_ERROR(CheckIsRunOrEmpty(run));
  return MergeWithRun(std::move(file), run, command_source);
}

absl::StatusOr<RunRequest> CheckJob(MergedJob merged, const Path& run_dir, Summary summary) {
  const Stopwatch age;
  JobFile& file = merged.file;
  if (!merged.held.empty()) Say("earlier overrides still in force: %s", ShortList(merged.held));
  ASSIGN_OR_RETURN(const JobData all_data, OpenData(file));
  const Dataset& data = *all_data.train;
  const RunDir run(run_dir);
  ASSIGN_OR_RETURN(ModelsToPin to_pin, ResolveJob(file, &data, &run));
  ASSIGN_OR_RETURN(const int unread, data.Verify(kSecondsToVerify));
  RETURN_IF_ERROR(CheckEvaluation(file, all_data, run, merged.settings));
  if (summary == Summary::kPrint) RETURN_IF_ERROR(PrintPlan(file.job, data));
  if (unread > 0) Say("%d shards will have their checksums verified as they are read", unread);

  std::vector<SplitInfo> named_sets;
  named_sets.reserve(all_data.named_sets.size());
  for (const auto& set : all_data.named_sets) named_sets.push_back(set->info(Split::kHeldout));
  return RunRequest{.file = std::move(file),
                    .settings = std::move(merged.settings),
                    .run = run,
                    .train = data.info(Split::kTrain),
                    .heldout = data.info(Split::kHeldout),
                    .named_sets = std::move(named_sets),
                    .data_fingerprint = data.fingerprint(),
                    .all_data_fingerprint = all_data.Fingerprint(),
                    .tokenizer_fingerprint = data.tokenizer().fingerprint(),
                    .tokenizer_folder = data.tokenizer_folder(),
                    .to_pin = std::move(to_pin),
                    .age = age};
}

absl::Status PrintSummary(const Job& job) {
  ASSIGN_OR_RETURN(const JobData data, JobData::Open(job));
  return PrintPlan(job, *data.train);
}

std::vector<Path> SourcesOf(Job job) {
  std::vector<Path> sources;
  // Sets for evaluation do not restrict access, because the run stores only their scores.
  job.mutable_evaluation()->clear_data();
  ForEachDataPath(job, [&](const std::string& /*key*/, const std::string& path) {
    sources.push_back(Path(path) / Dataset::kManifestFile);
  });
  // A resolved job's local paths are absolute, so any other name is a Hugging Face Hub name.
  for (const Path& model : {Path(job.model().from()), Path(job.distill().teacher())}) {
    if (model.is_absolute()) std::ranges::copy(WeightFilesOf(model), std::back_inserter(sources));
  }
  return sources;
}

void RestrictRunToReadersOfSources(const RunRequest& request) {
  const Job& job = request.file.job;
  // The data/ folder of a fine-tuning run is always owner-only, and that must not restrict the rest
  // of the run. Passing the folder as the destination makes the call ignore the folder's own mode.
  RestrictOutputToReadersOf(
      SourcesOf(job), HasTaskHead(job.model()) ? Path(job.data().path()) : request.run.root());
}

}  // namespace drover
