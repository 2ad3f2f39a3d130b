#include "trainer/commands/candidates.h"

#include <algorithm>

#include "artifacts/families/family.h"
#include "common/console.h"
#include "common/job/phases.h"
#include "dataloader/task/item_encoder.h"
#include "dataloader/task/labels.h"
#include "dataloader/task/settings.h"
#include "dataloader/tokenizer/load.h"
#include "trainer/commands/common_length.h"

namespace drover {
namespace {

// Opens one model and its tokenizer, and matches the task's classes to the model's outputs.
absl::StatusOr<Candidate> OpenCandidate(const NamedModel& named, const ItemSurvey& survey,
                                        const std::vector<std::string>& class_order,
                                        const std::string& positive_class) {
  ASSIGN_OR_RETURN(StoredModel stored, StoredModel::Open(named.path()));
  if (survey.task == TASK_EMBED) {
    if (!stored.IsEmbeddingModel()) {
      Say("%s is not an embedding model, so the mean of its states is scored", named.name());
    }
    RETURN_IF_ERROR(stored.UseForEmbeddings());
  }
  RETURN_IF_ERROR(stored.CheckHasHead(SpecOf(survey.task).head));
  ASSIGN_OR_RETURN(auto tokenizer, LoadTokenizer(stored.tokenizer_folder(),
                                                 stored.training().tokenizer_fingerprint()));
  if (tokenizer->vocabulary().size() > stored.config().vocab_size()) {
    return BadInput(
        "%s: its vocabulary has %d pieces, but its vocab_size is only %d. Check that the "
        "tokenizer's files belong to this model.",
        named.name(), tokenizer->vocabulary().size(), stored.config().vocab_size());
  }
  absl::StatusOr<TaskInfo> task = FitTaskToHead(survey, stored.config(), class_order);
  if (!task.ok()) return Annotate(task.status(), named.name());
  SetTextPreprocessing(stored.config().sentence_embedding(), *task);
  ASSIGN_OR_RETURN(const std::optional<int> positive,
                   LabelIndex(*task).FindPositive(positive_class));
  return Candidate{named, std::move(stored), std::move(tokenizer), *task, positive};
}

// Returns the length limit for a model if the user gives none. For question answering that is the
// published window length, or the model's fine-tuning length if that is greater. For other tasks it
// is the number of the model's positions.
int PreferredLength(const Candidate& candidate) {
  const StoredModel& stored = candidate.stored;
  const TaskSettings published = PublishedSettings(candidate.task.task(), stored.config(),
                                                   FamilyOf(stored.config()).finetuning);
  return std::max(published.length, stored.training().length());
}

// Encodes all the items for one model, and returns the length of the longest sequence. Returns an
// error if any file's share of unknown tokens is above `max_unknown`.
absl::StatusOr<int> LongestSequence(const Candidate& candidate, const ItemStream& items,
                                    double max_unknown) {
  ItemEncoder encoder(*candidate.tokenizer, candidate.task);
  RETURN_IF_ERROR(
      items.for_each([&](const Item& item) { return encoder.EncodeWithLabels(item).status(); }));
  RETURN_IF_ERROR(
      Annotate(encoder.CheckUnknownTokens(items.files, max_unknown), candidate.named.name()));
  return encoder.longest();
}

// Gives every candidate the same length: --length if given, or else that of the longest sequence,
// up to what all the models were trained on.
absl::Status FitLength(const ScoreRequest& request, const ItemStream& items,
                       std::vector<Candidate>& candidates) {
  CommonLength common(request.length());
  int preferred = 0;
  for (const Candidate& candidate : candidates) {
    RETURN_IF_ERROR(common.Add(candidate.stored, candidate.named.name()));
    preferred = std::max(preferred, PreferredLength(candidate));
  }
  const int limit = common.Choose(request.has_max_length() ? request.max_length() : preferred);
  if (limit < kMinSequenceLength) {
    return BadInput("a model has only %d positions, and a task needs %d", limit,
                    kMinSequenceLength);
  }
  int fitted = std::max(kMinSequenceLength, request.length());
  for (Candidate& candidate : candidates) {
    candidate.task.set_length(limit);
    ASSIGN_OR_RETURN(const int longest, LongestSequence(candidate, items, request.max_unknown()));
    fitted = std::max(fitted, longest);
  }
  for (Candidate& candidate : candidates) candidate.task.set_length(fitted);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Candidate>> OpenCandidates(const ScoreRequest& request,
                                                      const LabelledItems& items) {
  const ItemStream stream = StreamOf(items);
  ASSIGN_OR_RETURN(const ItemSurvey survey, SurveyItems(stream));
  const std::vector<std::string> order(request.class_order().begin(), request.class_order().end());
  std::vector<Candidate> candidates;
  bool order_is_used = order.empty();
  for (const NamedModel& named : request.models()) {
    ASSIGN_OR_RETURN(Candidate candidate,
                     OpenCandidate(named, survey, order, items.positive_class()));
    order_is_used |= std::ranges::equal(candidate.task.labels(), order);
    candidates.push_back(std::move(candidate));
  }
  if (!order_is_used) return UnusedClassOrder();
  RETURN_IF_ERROR(FitLength(request, stream, candidates));
  return candidates;
}

}  // namespace drover
