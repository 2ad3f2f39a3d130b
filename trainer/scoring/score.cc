#include "trainer/scoring/score.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "common/console.h"
#include "common/job_values.h"
#include "dataloader/task/items.h"
#include "dataloader/task/settings.h"
#include "dataloader/tokenizer/load.h"
#include "trainer/eval_table.h"
#include "trainer/objective/fine_tuning.h"
#include "trainer/scoring/scorecard.h"
#include "trainer/step_input.h"
#include "trainer/weights.h"

namespace drover {
namespace {

constexpr int kItemsAtOnce = 128;

// A model, and how it reads the task.
struct Candidate {
  std::string name;
  StoredModel stored;
  std::unique_ptr<Tokenizer> tokenizer;
  TaskInfo task;
};

absl::StatusOr<Candidate> OpenCandidate(const NamedModel& named, const LabelledItems& items,
                                        int length) {
  ASSIGN_OR_RETURN(StoredModel stored, StoredModel::Open(named.path()));
  RETURN_IF_ERROR(stored.CheckHasHead(SpecOf(items.task()).head));
  ASSIGN_OR_RETURN(auto tokenizer, LoadTokenizer(stored.tokenizer_folder(),
                                                 stored.training().tokenizer_fingerprint()));
  if (tokenizer->vocabulary().size() > stored.config().vocab_size()) {
    return BadInput(
        "%s: its vocabulary has %d pieces, but its vocab_size is only %d. Check that the "
        "tokenizer's files belong to this model.",
        named.name(), tokenizer->vocabulary().size(), stored.config().vocab_size());
  }
  if (length == 0) {
    length = stored.training().step() > 0 ? stored.training().length()
                                          : PublishedSettings(items.task(), stored.config()).length;
  }
  const absl::StatusOr<TaskInfo> task = FitTaskToHead(items, stored.config(), length);
  if (!task.ok()) return BadInput("%s: %s", named.name(), task.status().message());
  if (!task->labels().empty()) {
    const LabelIndex labels(*task);
    for (const Item& item : items.items()) RETURN_IF_ERROR(labels.Find(item).status());
  }
  return Candidate{named.name(), std::move(stored), std::move(tokenizer), *task};
}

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

// Returns the result, and leaves the predictions in `card`.
absl::StatusOr<Json> Score(const Candidate& candidate, const LabelledItems& items,
                           const Hardware& hardware, Scorecard& card) {
  ASSIGN_OR_RETURN(const Model model,
                   LoadFrozenModel(candidate.stored, candidate.stored.config(), hardware.compute));
  Predictor predictor(model, hardware, candidate.task.length());
  ItemEncoder encoder(*candidate.tokenizer, candidate.task);
  for (int done = 0; done < items.items_size(); done += kItemsAtOnce) {
    ShowProgress(absl::StrFormat("%s: example %d of %d", candidate.name, done, items.items_size()));
    std::vector<EncodedItem> encoded;
    for (int i = done; i < std::min(done + kItemsAtOnce, items.items_size()); ++i) {
      ASSIGN_OR_RETURN(encoded.emplace_back(), encoder.Encode(items.items(i)));
    }
    const std::vector<std::vector<float>> outputs = predictor.Predict(encoded);
    for (int i = 0; i < std::ssize(encoded); ++i) {
      if (!std::ranges::all_of(outputs[i], [](float value) { return std::isfinite(value); })) {
        return Failure("%s: its output for %s is not finite. Check its weights, or try fp32.",
                       candidate.name, items.items(done + i).where());
      }
      card.Add(items.items(done + i), encoded[i], outputs[i]);
    }
  }
  ClearProgress();
  encoder.SayLosses(candidate.name);

  Json result = {{"model", candidate.name},          {"task", NameOf(items.task())},
                 {"examples", items.items_size()},   {"length", candidate.task.length()},
                 {"cut_off", encoder.cut_off()},     {"parameters", candidate.stored.parameters()},
                 {"bytes", candidate.stored.bytes()}};
  result.update(card.Finish());
  return result;
}

absl::Status WriteFiles(const ScoreRequest& request, const Json& result, const Scorecard& card) {
  if (!request.predictions().empty()) {
    std::string lines;
    for (const Json& prediction : card.predictions()) {
      absl::StrAppend(&lines, Dump(prediction), "\n");
    }
    RETURN_IF_ERROR(WriteFileAtomically(request.predictions(), lines));
  }
  if (request.results().empty()) return absl::OkStatus();
  return WriteFileAtomically(request.results(), Dump(result, 2) + "\n");
}

}  // namespace

absl::Status RunScore(const ScoreRequest& request) {
  ASSIGN_OR_RETURN(const LabelledItems items, LoadItems(request.items()));
  std::vector<Candidate> candidates;
  for (const NamedModel& named : request.models()) {
    ASSIGN_OR_RETURN(candidates.emplace_back(), OpenCandidate(named, items, request.length()));
  }
  // Unless asked otherwise, a score should not depend on the machine.
  Job wanted = request.hardware();
  if (wanted.precision() == PRECISION_AUTO) wanted.set_precision(PRECISION_FP32);
  ASSIGN_OR_RETURN(const Hardware hardware, SelectHardware(wanted, 0, 1));
  Say("scoring on: %s, threads: %d", hardware.description, hardware.threads);

  Json results = Json::array();
  for (const Candidate& candidate : candidates) {
    const std::unique_ptr<Scorecard> card = Scorecard::For(candidate.task);
    ASSIGN_OR_RETURN(results.emplace_back(), Score(candidate, items, hardware, *card));
    if (request.json()) absl::PrintF("%s\n", Dump(results.back()));
    RETURN_IF_ERROR(WriteFiles(request, results.back(), *card));
  }
  if (!request.json()) absl::PrintF("%s", FormatEvalTable(results));
  return absl::OkStatus();
}

}  // namespace drover
