#include "trainer/commands/evaluate.h"

#include <algorithm>

#include "common/console.h"
#include "common/job/job_values.h"
#include "common/json.h"
#include "dataloader/example_builder.h"
#include "dataloader/heldout_overlap.h"
#include "dataloader/job_data.h"
#include "dataloader/tokenizer/load.h"
#include "trainer/commands/common_length.h"
#include "trainer/commands/eval_table.h"
#include "trainer/objective/distillation.h"
#include "trainer/objective/metric_accumulator.h"
#include "trainer/objective/pretraining.h"
#include "trainer/step_input.h"
#include "trainer/timing.h"
#include "trainer/weights.h"

namespace drover {
namespace {

// Opens a stored model, and refuses one that has no MLM head or whose vocabulary is not the data's.
absl::StatusOr<StoredModel> OpenModel(const NamedModel& named, const Dataset& data) {
  ASSIGN_OR_RETURN(StoredModel model, StoredModel::Open(named.path()));
  RETURN_IF_ERROR(model.CheckHasHead(HEAD_MASKED_LM));
  ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(model.tokenizer_folder(),
                                                       model.training().tokenizer_fingerprint()));
  if (tokenizer->fingerprint() == data.tokenizer().fingerprint()) {
    RETURN_IF_ERROR(model.FitToVocabulary(tokenizer->vocabulary().size()));
    return model;
  }
  return BadInput(
      "%s: its vocabulary does not match that of %s. Prepare the text again, giving this "
      "model as --tokenizer.",
      named.name(), data.folder().string());
}

// Chooses one way of building examples for all models, so that their scores are comparable. It is
// the first model's training objective, with sentence pairs only if every model had the same pair
// task and there is no teacher, and with the default rate and windows where the models' differ. The
// request's own settings override that. Pairs have matched ends unless they repeat what every model
// was trained on.
absl::StatusOr<ExampleSpec> ChooseExampleSpec(const EvalRequest& request,
                                              std::span<const StoredModel> models) {
  ObjectiveConfig objective = models[0].training().objective();
  bool any_pair_head = false;
  for (const StoredModel& model : models) {
    if (model.training().objective().pair_task() != objective.pair_task() ||
        request.has_teacher()) {
      objective.set_pair_task(PAIR_TASK_NONE);
    }
    const ObjectiveConfig& own = model.training().objective();
    if (own.mask_probability() != objective.mask_probability()) objective.clear_mask_probability();
    if (!own.cross_documents()) objective.clear_cross_documents();
    if (own.match_pair_ends()) objective.set_match_pair_ends(true);
    any_pair_head |= model.config().pair_head();
  }
  if (request.objective().has_pair_task()) objective.set_match_pair_ends(true);
  objective.MergeFrom(request.objective());
  if (objective.pair_task() != PAIR_TASK_NONE && !any_pair_head) {
    return BadInput("%s: it has no pair head. Leave out --pair-task.", request.models(0).name());
  }
  CommonLength length(request.length());
  for (int i = 0; i < std::ssize(models); ++i) {
    const NamedModel& named = i < request.models_size() ? request.models(i) : request.teacher();
    RETURN_IF_ERROR(length.Add(models[i], named.name()));
  }
  return ExampleSpec::ForEvaluation(objective, length.Choose(models[0].training().length()));
}

absl::StatusOr<Model> Load(const StoredModel& stored, bool pairs, const Compute& compute) {
  ModelConfig config = stored.config();
  config.set_pair_head(config.pair_head() && pairs);
  return LoadFrozenModel(stored, config, compute);
}

// Returns the median seconds of a forward pass over `sequences` sequences of `length` tokens. It
// times the encoder alone and at every position, which is what a downstream task runs.
double EncoderSeconds(const Model& model, int sequences, int length) {
  const Example example{.ids = std::vector<TokenId>(length), .first_segment_length = length};
  const Batch batch = Pack(std::vector(sequences, example), /*dropout_key=*/0);
  Workspace workspace(model.compute.device);
  Encoder encoder(model);
  return MedianSeconds(0.3, [&] {
    Pass pass(model.compute, workspace, batch);
    return encoder.Forward(pass, /*rows=*/{})[0][0].clone();
  });
}

// Adds to `result` the share of the held-out text that the model was trained on, which can happen
// when the model's run used another data set. Adds nothing unless that data set still exists
// unchanged.
absl::Status AddShareInTraining(const StoredModel& model, const Dataset& data, Json& result) {
  const CheckpointManifest* manifest = model.manifest();
  if (manifest == nullptr || manifest->data_fingerprint() == data.fingerprint())
    return absl::OkStatus();
  Job job = manifest->job();
  job.clear_evaluation();
  const absl::StatusOr<JobData> trained = JobData::Open(job);
  if (!trained.ok() || trained->train->fingerprint() != manifest->data_fingerprint())
    return absl::OkStatus();
  ASSIGN_OR_RETURN(result["share_in_training"], HeldoutOverlap(data, *trained->train));
  return absl::OkStatus();
}

// What each example adds to each metric, by the metric's name.
using ExampleScores = std::map<std::string, std::vector<ExampleScore>>;

struct TextScores {
  Json result;
  ExampleScores by_example;
};

// Returns, for each score that both have, the `difference` of `scores` from `first` and its
// `interval`.
Json Differences(const TextScores& scores, const TextScores& first) {
  Json differences = Json::object();
  for (const auto& [name, examples] : scores.by_example) {
    if (!scores.result["intervals"].contains(name) || !first.result["intervals"].contains(name))
      continue;
    const double difference = scores.result[name].get<double>() - first.result[name].get<double>();
    differences[name] = {
        {"difference", difference},
        {"interval",
         IntervalAround(difference, PairedVariance(examples, first.by_example.at(name)))}};
  }
  return differences;
}

// Adds to `agreement`, for each example of `batch`, at how many of its targets the two models' most
// likely tokens are the same.
void AddAgreement(const Batch& batch, Objective& student, Objective& teacher,
                  std::vector<ExampleScore>& agreement) {
  const size_t first = agreement.size();
  agreement.resize(first + batch.pair_labels.size());
  if (batch.target_ids.empty()) return;
  const at::Tensor guesses = student.Predict(batch).argmax(1);
  const at::Tensor same = guesses.eq(teacher.Predict(batch).argmax(1)).cpu();
  for (size_t i = 0; i < batch.target_ids.size() && batch.target_ids[i] != kNoLabel; ++i) {
    const auto after = std::ranges::upper_bound(batch.offsets, batch.target_rows[i]);
    ExampleScore& example = agreement[first + (after - batch.offsets.begin()) - 1];
    example.sum += same.const_data_ptr<bool>()[i] ? 1 : 0;
    ++example.count;
  }
}

// Adds to the result the mean and the interval of each metric that has a term.
void Summarize(TextScores& scores) {
  Json intervals = Json::object();
  for (const auto& [name, examples] : scores.by_example) {
    ScoreMoments moments;
    for (const ExampleScore example : examples) moments.Add(example);
    if (std::isnan(moments.Mean())) continue;
    if (!scores.result.contains(name)) scores.result[name] = moments.Mean();
    if (std::isfinite(moments.Variance()))
      intervals[name] = IntervalAround(scores.result[name], moments.Variance());
  }
  scores.result["intervals"] = std::move(intervals);
}

// Scores each model on the same examples and hardware, and against the same teacher.
struct Evaluator {
  const EvalRequest& request;
  const Dataset& data;
  Hardware hardware;
  ExampleSpec spec;
  std::optional<Model> teacher;

  std::unique_ptr<Objective> MakeObjective(const Model& model) const {
    const TokenId mask = data.tokenizer().vocabulary().mask;
    if (!teacher) return std::make_unique<Pretraining>(model, mask, data.unigram_losses());
    DistillConfig config;
    config.set_temperature(request.temperature());
    return std::make_unique<Distillation>(model, *teacher, config, mask, data.unigram_losses());
  }

  absl::StatusOr<TextScores> Score(const StoredModel& stored, const std::string& name) const {
    ASSIGN_OR_RETURN(const Model model, Load(stored, spec.has_pairs(), hardware.compute));
    if (spec.has_pairs() && model.config.type_vocab_size() == 1) {
      return BadInput("%s: it has only one token type. Leave out --pair-task.", name);
    }
    const std::unique_ptr<Objective> objective = MakeObjective(model);
    Job job;
    *job.mutable_model() = model.config;
    if (teacher) *job.mutable_distill()->mutable_teacher_model() = teacher->config;
    const int micro_batch = MicroBatchSize(job, hardware, spec.length);
    const ExampleBuilder builder(data, Split::kHeldout, spec);
    const int64_t examples = std::min(request.examples(), builder.examples_per_epoch());
    MetricAccumulator accumulator(*objective);
    std::optional<Pretraining> of_teacher;
    if (teacher)
      of_teacher.emplace(*teacher, data.tokenizer().vocabulary().mask, data.unigram_losses());
    TextScores scores;
    int64_t labelled_examples = 0;
    for (int64_t done = 0; done < examples; done += micro_batch) {
      ShowProgress(absl::StrFormat("%s: example %d of %d", name, done, examples));
      ASSIGN_OR_RETURN(const std::vector<Example> batch_examples,
                       builder.BuildSamples({done, std::min(done + micro_batch, examples)}));
      for (const Example& example : batch_examples)
        labelled_examples += example.pair_label != kNoLabel ? 1 : 0;
      const Batch batch = Pack(batch_examples, /*dropout_key=*/0);
      const std::vector<std::vector<ExampleScore>> by_example = accumulator.Score(batch);
      for (size_t i = 0; i < by_example.size(); ++i) {
        std::ranges::copy(by_example[i],
                          std::back_inserter(scores.by_example[objective->metrics()[i].name]));
      }
      if (of_teacher)
        AddAgreement(batch, *objective, *of_teacher, scores.by_example["teacher_agreement"]);
    }

    ShowProgress(name + ": timing");
    Json& result = scores.result;
    result = {{"model", name},
              {"examples", examples},
              {"length", spec.length},
              {"masking", NameOf(spec.objective.masking())},
              {"mask_probability", spec.objective.mask_probability()},
              {"cross_documents", spec.crosses_documents()},
              {"pair_task", NameOf(spec.objective.pair_task())},
              {"match_pair_ends", spec.objective.match_pair_ends()},
              {"parameters", stored.parameters()},
              {"bytes", stored.bytes()},
              {"latency_seconds", EncoderSeconds(model, 1, spec.length)},
              {"tokens_per_second",
               micro_batch * spec.length / EncoderSeconds(model, micro_batch, spec.length)}};
    if (teacher) {
      const double tokens_per_second =
          micro_batch * spec.length / EncoderSeconds(*teacher, micro_batch, spec.length);
      result["speedup_over_teacher"] =
          result["tokens_per_second"].get<double>() / tokens_per_second;
    }
    ClearProgress();
    result.update(accumulator.Means());
    if (spec.has_pairs()) result["labelled_examples"] = labelled_examples;
    Summarize(scores);
    RETURN_IF_ERROR(AddShareInTraining(stored, data, result));
    return scores;
  }
};

}  // namespace

absl::Status RunEval(const EvalRequest& request) {
  ASSIGN_OR_RETURN(const auto data, Dataset::Open(Path(request.data())));
  if (data->manifest().has_task()) {
    return BadInput("%s holds a task's labelled examples. Give --task and --dev instead.",
                    request.data());
  }
  if (data->info(Split::kHeldout).tokens() == 0) {
    return BadInput(
        "%s has no held-out text. Prepare it again with --heldout, or from more than "
        "one document.",
        request.data());
  }
  // The requested models, followed by the teacher if there is one.
  std::vector<StoredModel> models;
  for (const NamedModel& named : request.models()) {
    ASSIGN_OR_RETURN(models.emplace_back(), OpenModel(named, *data));
  }
  if (request.has_teacher()) {
    ASSIGN_OR_RETURN(models.emplace_back(), OpenModel(request.teacher(), *data));
  }

  Evaluator evaluator{.request = request, .data = *data};
  ASSIGN_OR_RETURN(evaluator.spec, ChooseExampleSpec(request, models));
  ASSIGN_OR_RETURN(evaluator.hardware, SelectHardware(request.hardware(), 0, 1));
  const Hardware& hardware = evaluator.hardware;
  Say("evaluating on: %s, threads: %d", hardware.description, hardware.threads);
  if (request.has_teacher()) {
    ASSIGN_OR_RETURN(evaluator.teacher, Load(models.back(), /*pairs=*/false, hardware.compute));
  }

  Json results = Json::array();
  TextScores first;
  for (int i = 0; i < request.models_size(); ++i) {
    ASSIGN_OR_RETURN(TextScores scores, evaluator.Score(models[i], request.models(i).name()));
    results[i] = scores.result;
    if (i > 0) results[i]["differences"] = Differences(scores, first);
    if (i == 0) first = std::move(scores);
    if (request.json()) absl::PrintF("%s\n", Dump(results[i]));
  }
  if (!request.json()) absl::PrintF("%s", FormatEvalTable(results));
  return absl::OkStatus();
}

}  // namespace drover
