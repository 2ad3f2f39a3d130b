#include "common/job/heads.h"

#include <array>

#include "absl/log/check.h"

namespace drover {
namespace {

// Where heads share a Transformers class, an imported model starts as the first one listed here.
constexpr auto kHeads = std::to_array<HeadSpec>({
    {.head = HEAD_MASKED_LM,
     .purpose = "masked tokens",
     .pooling = Pooling::kNone,
     .sequences_per_example = 1,
     .outputs = 1,
     .hf_class_suffix = "ForMaskedLM",
     .hf_pipeline_tag = "fill-mask"},
    {.head = HEAD_CLASSES,
     .purpose = "classification",
     .pooling = Pooling::kPerSequence,
     .sequences_per_example = 1,
     .outputs = kOutputPerLabel,
     .scores = {"accuracy", "f1", "matthews"},
     .hf_class_suffix = "ForSequenceClassification",
     .hf_pipeline_tag = "text-classification",
     .hf_problem_type = "single_label_classification"},
    {.head = HEAD_NUMBER,
     .purpose = "regression",
     .pooling = Pooling::kPerSequence,
     .sequences_per_example = 1,
     .outputs = 1,
     .scores = {"pearson", "spearman"},
     .hf_class_suffix = "ForSequenceClassification",
     .hf_pipeline_tag = "text-classification",
     .hf_problem_type = "regression"},
    {.head = HEAD_SPAN,
     .purpose = "question answering",
     .pooling = Pooling::kNone,
     .sequences_per_example = 1,
     .outputs = 2,  // A start logit and an end logit.
     .scores = {"exact_match", "f1"},
     .hf_class_suffix = "ForQuestionAnswering",
     .hf_pipeline_tag = "question-answering"},
    {.head = HEAD_CHOICE,
     .purpose = "multiple choice",
     .pooling = Pooling::kPerSequence,
     .sequences_per_example = kChoices,
     .outputs = 1,
     .scores = {"accuracy"},
     .hf_class_suffix = "ForMultipleChoice",
     .hf_pipeline_tag = "multiple-choice"},
    {.head = HEAD_TOKENS,
     .purpose = "tagging words",
     .pooling = Pooling::kNone,
     .sequences_per_example = 1,
     .outputs = kOutputPerLabel,
     .scores = {"precision", "recall", "f1", "word_accuracy"},
     .hf_class_suffix = "ForTokenClassification",
     .hf_pipeline_tag = "token-classification"},
    {.head = HEAD_MULTILABEL,
     .purpose = "multi-label classification",
     .pooling = Pooling::kPerSequence,
     .sequences_per_example = 1,
     .outputs = kOutputPerLabel,
     .scores = {"micro_f1", "macro_f1", "subset_accuracy"},
     .hf_class_suffix = "ForSequenceClassification",
     .hf_pipeline_tag = "text-classification",
     .hf_problem_type = "multi_label_classification"},
    {.head = HEAD_EMBEDDING,
     .purpose = "embeddings",
     .pooling = Pooling::kPerSequence,
     .sequences_per_example = kMaxEmbeddedTexts,
     .outputs = kEmbeddingOutputs,
     .scores = {"spearman", "pearson", "recall_at_1", "recall_at_10", "mrr"},
     .hf_class_suffix = "Model",
     .hf_pipeline_tag = "sentence-similarity"},
});

}  // namespace

std::span<const HeadSpec> AllHeads() { return kHeads; }

const HeadSpec& SpecOf(Head head) {
  const auto* spec = std::ranges::find(kHeads, head, &HeadSpec::head);
  CHECK(spec != kHeads.end()) << "head " << head << " has no entry in kHeads";
  return *spec;
}

}  // namespace drover
