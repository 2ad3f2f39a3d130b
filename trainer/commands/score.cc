#include "trainer/commands/score.h"

#include <algorithm>
#include <cmath>

#include "common/console.h"
#include "common/job/job_values.h"
#include "dataloader/task/item_encoder.h"
#include "dataloader/task/labelled_data.h"
#include "dataloader/task/predictions_file.h"
#include "trainer/commands/candidates.h"
#include "trainer/commands/eval_table.h"
#include "trainer/step_input.h"
#include "trainer/tasks/fine_tuning.h"
#include "trainer/tasks/task_criterion.h"
#include "trainer/weights.h"

namespace drover {
namespace {

// Items are buffered until they have this many tokens or logits, and then run through the model
// together. The limits bound the memory for a large dev set or a model with many classes.
constexpr int64_t kMaxBufferedTokens = 1 << 16;
constexpr int64_t kMaxBufferedLogits = 1 << 22;

// The outcome of scoring one model.
struct ModelScores {
  Json result;                    // The contents of results.json.
  std::vector<Json> predictions;  // The lines of predictions.jsonl, one for each item.
};

// Predicts one item from the head's `outputs`, adds it to the scorer's metrics, and returns its
// line of predictions.jsonl.
Json ScoreItem(const Item& item, const EncodedItem& encoded, std::span<const float> outputs,
               TaskScorer& scorer) {
  const Prediction prediction = scorer.Predict(item, encoded, outputs);
  Json line = {{"id", item.id()}, {"prediction", prediction.value}};
  line.update(scorer.Add(item, encoded, prediction));
  line.update(prediction.details);
  return line;
}

// Runs the candidate's model on every item, and returns ScoreItem's line for each.
absl::StatusOr<std::vector<Json>> ScoreItems(const Candidate& candidate, const LabelledItems& items,
                                             const Hardware& hardware, ItemEncoder& encoder,
                                             TaskScorer& scorer) {
  ASSIGN_OR_RETURN(const Model model,
                   LoadFrozenModel(candidate.stored, candidate.stored.config(), hardware.compute));
  FineTuning objective(model);
  Job job;
  *job.mutable_model() = model.config;
  const auto pack = [&](std::span<const Example> sequences) {
    return PackForStep(job, hardware, candidate.task.length(), sequences, /*dropout_key=*/0);
  };

  const std::string& name = candidate.named.name();
  std::vector<Json> lines;
  std::vector<Item> buffered;
  std::vector<EncodedItem> encoded;
  int64_t tokens = 0;
  int seen = 0;
  RETURN_IF_ERROR(StreamOf(items).for_each([&](const Item& item) -> absl::Status {
    ShowProgress(absl::StrFormat("%s: example %d of %d", name, seen, items.items_size()));
    ++seen;
    buffered.push_back(item);
    ASSIGN_OR_RETURN(encoded.emplace_back(), encoder.EncodeWithLabels(item));
    for (const Example& sequence : encoded.back().sequences) tokens += std::ssize(sequence.ids);
    const int64_t logits = std::ssize(buffered) * TaskOutputs(model.config);
    const bool has_room = tokens < kMaxBufferedTokens && logits < kMaxBufferedLogits;
    if (has_room && seen < items.items_size()) return absl::OkStatus();

    const std::vector<std::vector<float>> outputs = objective.OutputsByItem(encoded, pack);
    for (size_t i = 0; i < buffered.size(); ++i) {
      if (!std::ranges::all_of(outputs[i], [](float value) { return std::isfinite(value); })) {
        return Failure("%s: its output for %s is not finite. Check its weights, or try fp32.", name,
                       buffered[i].where());
      }
      lines.push_back(ScoreItem(buffered[i], encoded[i], outputs[i], scorer));
    }
    buffered.clear();
    encoded.clear();
    tokens = 0;
    return absl::OkStatus();
  }));
  ClearProgress();
  return lines;
}

absl::StatusOr<ModelScores> ScoreModel(const Candidate& candidate, const LabelledItems& items,
                                       const Hardware& hardware) {
  ItemEncoder encoder(*candidate.tokenizer, candidate.task);
  const std::unique_ptr<TaskScorer> scorer =
      CriterionOf(SpecOf(items.task()).head).MakeScorer(candidate.task, candidate.positive);
  ModelScores scores;
  ASSIGN_OR_RETURN(scores.predictions, ScoreItems(candidate, items, hardware, encoder, *scorer));
  encoder.SayTruncatedAndUnknown(candidate.named.name());
  scores.result = {
      {"model", candidate.named.name()},      {"task", NameOf(items.task())},
      {"examples", items.items_size()},       {"length", candidate.task.length()},
      {"cut_off", encoder.truncated_items()}, {"parameters", candidate.stored.parameters()},
      {"bytes", candidate.stored.bytes()}};
  scores.result.update(scorer->Metrics());
  if (candidate.named.has_training_data()) {
    ASSIGN_OR_RETURN(const auto data, Dataset::Open(Path(candidate.named.training_data())));
    ASSIGN_OR_RETURN(scores.result["shared_with_training"],
                     CountSharedWithTraining(StreamOf(items), candidate.task, *data));
  }
  return scores;
}

// Writes the files of predictions and of results, if the request names them.
absl::Status WriteScoreFiles(const ScoreRequest& request, const ModelScores& scores) {
  if (!request.predictions().empty()) {
    RETURN_IF_ERROR(WritePredictions(request.predictions(), scores.predictions));
  }
  if (request.results().empty()) return absl::OkStatus();
  return WriteFileAtomically(request.results(), Dump(scores.result, 2) + "\n");
}

}  // namespace

absl::Status RunScore(const ScoreRequest& request) {
  ASSIGN_OR_RETURN(const LabelledItems items, LoadItems(request.items()));
  ASSIGN_OR_RETURN(const std::vector<Candidate> candidates, OpenCandidates(request, items));
  // Default to fp32, so that a score does not depend on which precision the machine would pick.
  Job wanted = request.hardware();
  if (wanted.precision() == PRECISION_AUTO) wanted.set_precision(PRECISION_FP32);
  ASSIGN_OR_RETURN(const Hardware hardware, SelectHardware(wanted, 0, 1));
  Say("scoring on: %s, threads: %d", hardware.description, hardware.threads);

  Json results = Json::array();
  for (const Candidate& candidate : candidates) {
    ASSIGN_OR_RETURN(const ModelScores scores, ScoreModel(candidate, items, hardware));
    results.push_back(scores.result);
    if (request.json()) absl::PrintF("%s\n", Dump(scores.result));
    RETURN_IF_ERROR(WriteScoreFiles(request, scores));
  }
  if (!request.json()) absl::PrintF("%s", FormatEvalTable(results));
  return absl::OkStatus();
}

}  // namespace drover
