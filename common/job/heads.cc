#include "common/job/heads.h"

#include <array>

#include "absl/log/check.h"

namespace drover {
namespace {

constexpr auto kHeads = std::to_array<HeadSpec>({
    {HEAD_MASKED_LM, "masked tokens", "ForMaskedLM", Pooling::kNone, 1, 1},
    {HEAD_CLASSES, "classification", "ForSequenceClassification", Pooling::kFirstToken, 1, 0},
    {HEAD_NUMBER, "regression", "ForSequenceClassification", Pooling::kFirstToken, 1, 1},
    {HEAD_SPAN, "question answering", "ForQuestionAnswering", Pooling::kNone, 1, 2},
    {HEAD_CHOICE, "multiple choice", "ForMultipleChoice", Pooling::kFirstToken, kChoices, 1},
});

}  // namespace

const HeadSpec& SpecOf(Head head) {
  const auto* spec = std::ranges::find(kHeads, head, &HeadSpec::head);
  CHECK(spec != kHeads.end()) << "head " << head;
  return *spec;
}

}  // namespace drover
