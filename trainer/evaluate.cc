#include "trainer/evaluate.h"

#include "common/console.h"
#include "common/job_values.h"
#include "common/json.h"
#include "dataloader/example_builder.h"
#include "dataloader/tokenizer/load.h"
#include "trainer/objective/pretraining.h"
#include "trainer/step_input.h"
#include "trainer/weights.h"

namespace drover {
namespace {

absl::StatusOr<ExampleRecipe> ChooseRecipe(const EvalRequest& request, const StoredModel& model) {
  ObjectiveConfig objective = model.training().objective();
  objective.MergeFrom(request.objective());
  if (objective.pair_task() != PAIR_TASK_NONE && !model.config().pair_head()) {
    return BadInput("it has no pair head. Leave out --pair-task.");
  }
  const int length = request.length() > 0 ? request.length() : model.training().length();
  if (length > model.config().max_position_embeddings()) {
    return BadInput("it has only %d positions. Lower --length.",
                    model.config().max_position_embeddings());
  }
  return ExampleRecipe::ForEvaluation(objective, length);
}

absl::Status CheckVocabulary(const StoredModel& model, const Dataset& data) {
  ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(model.tokenizer_folder(),
                                                       model.training().tokenizer_fingerprint()));
  if (tokenizer->fingerprint() == data.tokenizer().fingerprint() &&
      tokenizer->vocabulary().size() == model.config().vocab_size()) {
    return absl::OkStatus();
  }
  return BadInput(
      "its vocabulary does not match that of %s. Prepare the text again, giving this "
      "model as --tokenizer.",
      data.folder().string());
}

absl::StatusOr<Json> Score(const EvalRequest& request, const std::string& name, const Dataset& data,
                           const Hardware& hardware) {
  ASSIGN_OR_RETURN(const StoredModel stored, StoredModel::Open(name));
  RETURN_IF_ERROR(Annotate(CheckVocabulary(stored, data), name));
  const absl::StatusOr<ExampleRecipe> recipe = ChooseRecipe(request, stored);
  RETURN_IF_ERROR(Annotate(recipe.status(), name));

  Job job;
  *job.mutable_model() = stored.config();
  job.mutable_model()->set_pair_head(recipe->has_pairs());
  Model model(job.model(), hardware.compute);
  RETURN_IF_ERROR(LoadWeights(model, stored));
  Pretraining objective(model, data.tokenizer().vocabulary().mask, data.unigram_losses());

  const ExampleBuilder builder(data, Split::kHeldout, *recipe);
  const int64_t examples = std::min(request.examples(), builder.examples_per_epoch());
  const int micro_batch = MicroBatchSize(job, hardware, recipe->length);
  std::vector<double> total = EmptyTally(objective);
  for (int64_t done = 0; done < examples; done += micro_batch) {
    ShowProgress(absl::StrFormat("%s: example %d of %d", name, done, examples));
    ASSIGN_OR_RETURN(const std::vector<Example> some,
                     builder.BuildPlaces({done, std::min(done + micro_batch, examples)}));
    AddToTally(objective, Pack(some, /*dropout_key=*/0), total);
  }
  ClearProgress();

  Json result = {{"model", name},
                 {"examples", examples},
                 {"length", recipe->length},
                 {"masking", NameOf(recipe->objective.masking())},
                 {"pair_task", NameOf(recipe->objective.pair_task())}};
  result.update(Means(objective, total));
  return result;
}

void PrintForPeople(const Json& result) {
  for (const auto& [key, value] : result.items()) {
    const std::string text = value.is_string() ? value.get<std::string>()
                             : value.is_number_float()
                                 ? absl::StrFormat("%.4f", value.get<double>())
                                 : Dump(value);
    absl::PrintF("%s\n", key == "model" ? text : absl::StrFormat("  %-14s %s", key, text));
  }
}

}  // namespace

absl::Status RunEval(const EvalRequest& request) {
  ASSIGN_OR_RETURN(const auto data, Dataset::Open(request.data()));
  if (data->info(Split::kHeldout).tokens() == 0) {
    return BadInput(
        "%s has no held-out text. Prepare it again with --heldout, or from more than "
        "one document.",
        request.data());
  }
  ASSIGN_OR_RETURN(const Hardware hardware, SelectHardware(request.hardware(), 0, 1));
  Say("evaluating on: %s", hardware.description);
  for (const std::string& name : request.models()) {
    ASSIGN_OR_RETURN(const Json result, Score(request, name, *data, hardware));
    if (request.json()) {
      absl::PrintF("%s\n", Dump(result));
    } else {
      PrintForPeople(result);
    }
  }
  return absl::OkStatus();
}

}  // namespace drover
