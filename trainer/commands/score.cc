#include "trainer/commands/score.h"

#include <algorithm>
#include <cmath>

#include "common/console.h"
#include "common/job/job_values.h"
#include "dataloader/task/overlap.h"
#include "dataloader/task/predictions_file.h"
#include "trainer/commands/candidates.h"
#include "trainer/commands/eval_table.h"
#include "trainer/step_input.h"
#include "trainer/tasks/fine_tuning.h"
#include "trainer/tasks/task_scorer.h"
#include "trainer/weights.h"

namespace drover {
namespace {

// Items are gathered until they have this many tokens or logits, and then scored together.
constexpr int64_t kTokensAtOnce = 1 << 16;
constexpr int64_t kLogitsAtOnce = 1 << 22;

// Runs a model on items.
class Predictor {
 public:
  Predictor(const Model& model, const Hardware& hardware, int length)
      : hardware_(hardware), length_(length), objective_(model) {
    *job_.mutable_model() = model.config;
  }

  // The head's outputs, by item.
  std::vector<std::vector<float>> Predict(std::span<const EncodedItem> items) {
    std::vector<Example> sequences;
    for (const EncodedItem& item : items) {
      sequences.insert(sequences.end(), item.sequences.begin(), item.sequences.end());
    }
    const bool by_token = job_.model().head() == HEAD_SPAN;
    std::vector<float> all;
    for (const Batch& batch : PackForStep(job_, hardware_, length_, sequences, /*dropout_key=*/0)) {
      const int64_t rows = by_token ? batch.real_rows() : std::ssize(batch.labels);
      const at::Tensor outputs = objective_.Predict(batch).narrow(0, 0, rows).cpu().contiguous();
      const std::span values(outputs.const_data_ptr<float>(), outputs.numel());
      all.insert(all.end(), values.begin(), values.end());
    }

    std::vector<std::vector<float>> by_item;
    auto next = all.begin();
    for (const EncodedItem& item : items) {
      const auto first = next;
      for (const Example& sequence : item.sequences) {
        next += TaskOutputs(job_.model()) * (by_token ? std::ssize(sequence.ids) : 1);
      }
      by_item.emplace_back(first, next);
    }
    return by_item;
  }

 private:
  const Hardware& hardware_;
  int length_;
  Job job_;
  FineTuning objective_;
};

// Gives `card` every item with the model's outputs. Returns how many were cut off.
absl::StatusOr<int64_t> PredictAll(const Candidate& candidate, const LabelledItems& items,
                                   const Hardware& hardware, TaskScorer& card) {
  ASSIGN_OR_RETURN(const Model model,
                   LoadFrozenModel(candidate.stored, candidate.stored.config(), hardware.compute));
  const std::string& name = candidate.named.name();
  Predictor predictor(model, hardware, candidate.task.length());
  ItemEncoder encoder(*candidate.tokenizer, candidate.task);
  std::vector<Item> gathered;
  std::vector<EncodedItem> encoded;
  int64_t tokens = 0;
  int seen = 0;
  RETURN_IF_ERROR(StreamOf(items).for_each([&](const Item& item) -> absl::Status {
    ShowProgress(absl::StrFormat("%s: example %d of %d", name, seen, items.items_size()));
    ++seen;
    gathered.push_back(item);
    ASSIGN_OR_RETURN(encoded.emplace_back(), encoder.Encode(item));
    for (const Example& sequence : encoded.back().sequences) tokens += std::ssize(sequence.ids);
    const int64_t logits = std::ssize(gathered) * TaskOutputs(model.config);
    const bool has_room = tokens < kTokensAtOnce && logits < kLogitsAtOnce;
    if (has_room && seen < items.items_size()) return absl::OkStatus();

    const std::vector<std::vector<float>> outputs = predictor.Predict(encoded);
    for (size_t i = 0; i < gathered.size(); ++i) {
      if (!std::ranges::all_of(outputs[i], [](float value) { return std::isfinite(value); })) {
        return Failure("%s: its output for %s is not finite. Check its weights, or try fp32.", name,
                       gathered[i].where());
      }
      card.Add(gathered[i], encoded[i], outputs[i]);
    }
    gathered.clear();
    encoded.clear();
    tokens = 0;
    return absl::OkStatus();
  }));
  ClearProgress();
  encoder.SayLosses(name);
  return encoder.cut_off();
}

// Returns the result, and leaves the predictions in `card`.
absl::StatusOr<Json> Score(const Candidate& candidate, const LabelledItems& items,
                           const Hardware& hardware, TaskScorer& card) {
  ASSIGN_OR_RETURN(const int64_t cut_off, PredictAll(candidate, items, hardware, card));
  Json result = {{"model", candidate.named.name()},
                 {"task", NameOf(items.task())},
                 {"examples", items.items_size()},
                 {"length", candidate.task.length()},
                 {"cut_off", cut_off},
                 {"parameters", candidate.stored.parameters()},
                 {"bytes", candidate.stored.bytes()}};
  result.update(card.Measures());
  if (candidate.named.has_training_data()) {
    ASSIGN_OR_RETURN(const auto data, Dataset::Open(Path(candidate.named.training_data())));
    ASSIGN_OR_RETURN(result["shared_with_training"],
                     CountSharedWithTraining(StreamOf(items), candidate.task, *data));
  }
  return result;
}

absl::Status WriteFiles(const ScoreRequest& request, const Json& result, const TaskScorer& card) {
  if (!request.predictions().empty()) {
    RETURN_IF_ERROR(WritePredictions(request.predictions(), card.predictions()));
  }
  if (request.results().empty()) return absl::OkStatus();
  return WriteFileAtomically(request.results(), Dump(result, 2) + "\n");
}

}  // namespace

absl::Status RunScore(const ScoreRequest& request) {
  ASSIGN_OR_RETURN(const LabelledItems items, LoadItems(request.items()));
  ASSIGN_OR_RETURN(const std::vector<Candidate> candidates, OpenCandidates(request, items));
  // Unless asked otherwise, a score should not depend on the machine.
  Job wanted = request.hardware();
  if (wanted.precision() == PRECISION_AUTO) wanted.set_precision(PRECISION_FP32);
  ASSIGN_OR_RETURN(const Hardware hardware, SelectHardware(wanted, 0, 1));
  Say("scoring on: %s, threads: %d", hardware.description, hardware.threads);

  Json results = Json::array();
  for (const Candidate& candidate : candidates) {
    const std::unique_ptr<TaskScorer> card = TaskScorer::For(candidate.task, candidate.positive);
    ASSIGN_OR_RETURN(results.emplace_back(), Score(candidate, items, hardware, *card));
    if (request.json()) absl::PrintF("%s\n", Dump(results.back()));
    RETURN_IF_ERROR(WriteFiles(request, results.back(), *card));
  }
  if (!request.json()) absl::PrintF("%s", FormatEvalTable(results));
  return absl::OkStatus();
}

}  // namespace drover
