// The description of each output head that a model can have: the masked-LM head of pretraining, or
// a task head of fine-tuning. Callers ask a HeadSpec for a property instead of comparing Head
// values.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "common/job/job.pb.h"

namespace drover {

// The number of candidate answers in each example of a multiple-choice task.
inline constexpr int kChoices = 4;

// The value of HeadSpec::outputs for a head whose last layer has one output for each label.
inline constexpr int kOutputPerLabel = 0;
// Its value for a head whose outputs are an embedding.
inline constexpr int kEmbeddingOutputs = -1;

// The most texts in an example of an embedding task: an anchor, a positive and a negative.
inline constexpr int kMaxEmbeddedTexts = 3;

// Which of the encoder's final hidden states a head reads.
enum class Pooling : uint8_t {
  kPerSequence,  // One for each sequence: its first token's, or the mean of all.
  kNone,         // The state of every token, with no pooler.
};

// The properties of one head. Its examples are read in dataloader/task/, and its loss and scorer
// are in trainer/tasks/. What also depends on the model's family is in artifacts/families/.
struct HeadSpec {
  Head head;
  std::string_view purpose;  // Completes "a head for ..." in messages, such as "regression".
  Pooling pooling;
  int sequences_per_example;  // The most sequences that the encoder runs on for one example.
  int outputs;  // The width of a task head's last layer, or one of the two constants above.
  // The keys of results.json that are scores, of which a higher one is better.
  std::array<std::string_view, 5> scores;

  std::string_view hf_class_suffix;  // Of the Transformers class, such as "ForQuestionAnswering".
  std::string_view hf_pipeline_tag;  // The `pipeline_tag` of the exported model card.
  std::string_view hf_problem_type;  // The `problem_type` of config.json, if it has one.
};

// One entry for each value of Head.
std::span<const HeadSpec> AllHeads();

const HeadSpec& SpecOf(Head head);

// Whether `head` is one that fine-tuning trains, as opposed to the masked-LM head.
inline bool IsTaskHead(Head head) { return head != HEAD_MASKED_LM; }
inline bool HasTaskHead(const ModelConfig& model) { return IsTaskHead(model.head()); }

inline bool HasEmbeddingHead(const ModelConfig& model) { return model.head() == HEAD_EMBEDDING; }

// Whether the model has a task head of Transformers, which ends in dropout and a linear layer.
inline bool HasClassifier(const ModelConfig& model) {
  return HasTaskHead(model) && !HasEmbeddingHead(model);
}

// The number of outputs that the model's task head has for each sequence or token.
inline int TaskOutputs(const ModelConfig& model) {
  const int outputs = SpecOf(model.head()).outputs;
  if (outputs == kEmbeddingOutputs) {
    const int projected = model.sentence_embedding().projection_size();
    return projected > 0 ? projected : model.hidden_size();
  }
  return outputs == kOutputPerLabel ? model.labels_size() : outputs;
}

inline bool HasOutputsPerToken(const ModelConfig& model) {
  return SpecOf(model.head()).pooling == Pooling::kNone;
}

// The most tokens that one sequence can have.
inline int MaxLength(const ModelConfig& model) {
  return model.max_position_embeddings() - model.position_offset();
}

inline int SequencesPerExample(Head head) { return SpecOf(head).sequences_per_example; }

inline std::string_view PurposeOf(Head head) { return SpecOf(head).purpose; }

// Whether `job` distils with only losses that end before the student's masked-LM head.
inline bool LeavesMaskedLmHeadUntrained(const Job& job) {
  return job.has_distill() && !HasTaskHead(job.model()) &&
         job.distill().kl_weight() + job.distill().mlm_weight() == 0;
}

// Whether two models have the same head, with the same labels in the same order.
inline bool HaveSameOutputs(const ModelConfig& a, const ModelConfig& b) {
  return a.head() == b.head() && std::ranges::equal(a.labels(), b.labels());
}

}  // namespace drover
