#include "trainer/commands/score.h"

#include <algorithm>
#include <cmath>

#include "common/clock.h"
#include "common/console.h"
#include "common/job/job_values.h"
#include "dataloader/task/item_encoder.h"
#include "dataloader/task/labelled_data.h"
#include "dataloader/task/predictions_file.h"
#include "trainer/commands/candidates.h"
#include "trainer/commands/eval_table.h"
#include "trainer/step_input.h"
#include "trainer/tasks/bootstrap.h"
#include "trainer/tasks/metrics.h"
#include "trainer/tasks/task_criterion.h"
#include "trainer/tasks/task_model.h"
#include "trainer/weights.h"

namespace drover {
namespace {

// Items are buffered until they have this many tokens or logits, and then run through the model
// together. The limits bound the memory for a large dev set or a model with many classes.
constexpr int64_t kMaxBufferedTokens = 1 << 16;
constexpr int64_t kMaxBufferedLogits = 1 << 22;

// A regression's predictions that differ by less than this count as the same.
constexpr double kSameNumber = 1e-4;

// The outcome of scoring one model.
struct ModelScores {
  Json result;                    // The contents of results.json.
  std::vector<Json> predictions;  // The lines of predictions.jsonl, one for each item.
  std::unique_ptr<Bootstrap> bootstrap;
  double seconds = 0;  // The time of the forward passes.
};

// Returns whether the model gives one answer to items whose labels differ.
bool AnswersAlike(const std::vector<Json>& lines) {
  const auto is_constant = [&](const char* key) {
    return std::ranges::all_of(lines, [&](const Json& line) {
      const Json& value = line[key];
      const Json& first = lines[0][key];
      return value.is_number_float()
                 ? std::abs(value.get<double>() - first.get<double>()) < kSameNumber
                 : value == first;
    });
  };
  return lines[0].contains("label") && is_constant("prediction") && !is_constant("label");
}

// Returns a prediction without the probabilities of its entities, if it has any.
Json WithoutProbabilities(Json prediction) {
  if (!prediction.is_array()) return prediction;
  for (Json& part : prediction) {
    if (part.is_object()) part.erase("probability");
  }
  return prediction;
}

// Returns the share of the items on which two models predict the same or, if they predict numbers,
// the correlation of those.
double Agreement(const std::vector<Json>& a, const std::vector<Json>& b) {
  std::vector<double> of_a;
  std::vector<double> of_b;
  double same = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    same += WithoutProbabilities(a[i]["prediction"]) == WithoutProbabilities(b[i]["prediction"])
                ? 1
                : 0;
    if (!a[i]["prediction"].is_number_float()) continue;
    of_a.push_back(a[i]["prediction"]);
    of_b.push_back(b[i]["prediction"]);
  }
  return of_a.empty() ? same / static_cast<double>(a.size()) : Pearson(of_a, of_b);
}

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

// Runs the candidate's model on every item, and returns ScoreItem's line for each. Adds the time
// of the forward passes to `seconds`.
absl::StatusOr<std::vector<Json>> ScoreItems(const Candidate& candidate, const LabelledItems& items,
                                             const Hardware& hardware, ItemEncoder& encoder,
                                             TaskScorer& scorer, double& seconds) {
  ASSIGN_OR_RETURN(const Model model,
                   LoadFrozenModel(candidate.stored, candidate.stored.config(), hardware.compute));
  TaskModel task_model(model, [&](std::span<const Example> sequences) {
    return PackForInference(model.config, hardware, sequences);
  });

  const std::string& name = candidate.named.name();
  std::vector<Json> lines;
  std::vector<Item> buffered;
  std::vector<EncodedItem> encoded;
  int64_t tokens = 0;
  int64_t logits = 0;
  int seen = 0;
  RETURN_IF_ERROR(StreamOf(items).for_each([&](const Item& item) -> absl::Status {
    ShowProgress(absl::StrFormat("%s: example %d of %d", name, seen, items.items_size()));
    ++seen;
    buffered.push_back(item);
    ASSIGN_OR_RETURN(encoded.emplace_back(), encoder.EncodeWithLabels(item));
    for (const Example& sequence : encoded.back().sequences) tokens += std::ssize(sequence.ids);
    logits += task_model.CountOutputs(encoded.back());
    const bool has_room = tokens < kMaxBufferedTokens && logits < kMaxBufferedLogits;
    if (has_room && seen < items.items_size()) return absl::OkStatus();

    const Stopwatch forward;
    const std::vector<std::vector<float>> outputs = task_model.OutputsByItem(encoded);
    seconds += forward.seconds();
    for (size_t i = 0; i < buffered.size(); ++i) {
      RETURN_IF_ERROR(CheckFinite(outputs[i], name, buffered[i]));
      lines.push_back(ScoreItem(buffered[i], encoded[i], outputs[i], scorer));
    }
    buffered.clear();
    encoded.clear();
    tokens = logits = 0;
    return absl::OkStatus();
  }));
  ClearProgress();
  scorer.Finish(lines);
  return lines;
}

absl::StatusOr<ModelScores> ScoreModel(const Candidate& candidate, const LabelledItems& items,
                                       const Hardware& hardware, bool quiet) {
  ItemEncoder encoder(*candidate.tokenizer, candidate.task);
  const std::unique_ptr<TaskScorer> scorer = MakeScorer(candidate.task, candidate.positive);
  ModelScores scores;
  ASSIGN_OR_RETURN(scores.predictions,
                   ScoreItems(candidate, items, hardware, encoder, *scorer, scores.seconds));
  if (!quiet) encoder.SayTruncatedAndUnknown(candidate.named.name());
  scores.result = {
      {"model", candidate.named.name()},      {"task", NameOf(items.task())},
      {"examples", items.items_size()},       {"length", candidate.task.length()},
      {"cut_off", encoder.truncated_items()}, {"parameters", candidate.stored.parameters()},
      {"bytes", candidate.stored.bytes()}};
  scores.bootstrap = std::make_unique<Bootstrap>(*scorer, items.items_size());
  const Bootstrap& bootstrap = *scores.bootstrap;
  scores.result.update(bootstrap.metrics());
  scores.result["intervals"] = bootstrap.Intervals();
  scores.result["pairs"] = candidate.task.pairs();
  scores.result.update(scorer->Breakdown());
  if (!quiet && AnswersAlike(scores.predictions)) {
    scores.result["collapsed"] = true;
    Say("warning: %s has collapsed: it predicts %s for every example", candidate.named.name(),
        Dump(scores.predictions[0]["prediction"]));
  }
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
  if (!request.quiet()) Say("scoring on: %s, threads: %d", hardware.description, hardware.threads);

  std::optional<ModelScores> teacher;
  if (request.last_is_teacher()) {
    ASSIGN_OR_RETURN(teacher, ScoreModel(candidates.back(), items, hardware, request.quiet()));
  }
  Json results = Json::array();
  std::unique_ptr<Bootstrap> first;
  for (const Candidate& candidate :
       std::span(candidates).first(candidates.size() - (teacher ? 1 : 0))) {
    ASSIGN_OR_RETURN(ModelScores scores, ScoreModel(candidate, items, hardware, request.quiet()));
    if (request.has_more_results()) scores.result.update(Json::parse(request.more_results()));
    RETURN_IF_ERROR(WriteScoreFiles(request, scores));
    // What follows depends on the machine or on the other models, so results.json goes without it.
    Json& result = results.emplace_back(std::move(scores.result));
    result["examples_per_second"] = items.items_size() / scores.seconds;
    if (teacher) {
      result["teacher_agreement"] = Agreement(scores.predictions, teacher->predictions);
      result["speedup_over_teacher"] = teacher->seconds / scores.seconds;
      result["teacher_differences"] = scores.bootstrap->DifferencesFrom(*teacher->bootstrap);
    }
    if (first) result["differences"] = scores.bootstrap->DifferencesFrom(*first);
    if (!first) first = std::move(scores.bootstrap);
    if (request.json()) absl::PrintF("%s\n", Dump(result));
  }
  if (!request.json() && !request.quiet()) absl::PrintF("%s", FormatEvalTable(results));
  return absl::OkStatus();
}

}  // namespace drover
