// What follows from a model's head.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "common/job/job.pb.h"

namespace drover {

// The candidates in each example of a multiple-choice task.
inline constexpr int kChoices = 4;

// Which of the encoder's outputs a head reads.
enum class Pooling : uint8_t {
  kFirstToken,  // One row for each sequence, through the pooler.
  kNone,        // A row for each token.
};

// All that differs between heads, but for reading their examples and computing their losses.
struct HeadSpec {
  Head head;
  std::string_view purpose;          // For messages, such as "regression".
  std::string_view hf_class_suffix;  // Such as "ForQuestionAnswering".
  Pooling pooling;
  int sequences_per_example;
  int outputs;  // The width of the last layer, or 0 if it has one output for each label.
};

const HeadSpec& SpecOf(Head head);

inline bool HasTaskHead(const ModelConfig& model) { return model.head() != HEAD_MASKED_LM; }

// Whether it can have a pooler and a pair classifier, whether or not it does.
inline bool MayHavePairHead(const ModelConfig& model) {
  return !HasTaskHead(model) && model.family() != FAMILY_DISTILBERT;
}

// The width of a task head's last layer.
inline int TaskOutputs(const ModelConfig& model) {
  const int outputs = SpecOf(model.head()).outputs;
  return outputs == 0 ? model.labels_size() : outputs;
}

inline int SequencesPerExample(Head head) { return SpecOf(head).sequences_per_example; }

inline bool HaveSameOutputs(const ModelConfig& a, const ModelConfig& b) {
  return a.head() == b.head() && std::ranges::equal(a.labels(), b.labels());
}

// Before a task head's last layer, as published.
inline double UsualClassifierDropout(const ModelConfig& model) {
  const bool span = model.head() == HEAD_SPAN;
  if (model.family() == FAMILY_DISTILBERT) return span ? 0.1 : 0.2;
  if (span) return 0;
  return model.family() == FAMILY_BERT ? model.hidden_dropout_prob() : 0.1;
}

inline std::string_view PurposeOf(Head head) { return SpecOf(head).purpose; }

}  // namespace drover
