// What follows from a model's head.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "common/job.pb.h"

namespace drover {

// The candidates in each example of a multiple-choice task.
inline constexpr int kChoices = 4;

inline bool HasTaskHead(const ModelConfig& model) { return model.head() != HEAD_MASKED_LM; }

// Whether it can have a pooler and a pair classifier, whether or not it does.
inline bool MayHavePairHead(const ModelConfig& model) {
  return !HasTaskHead(model) && model.family() != FAMILY_DISTILBERT;
}

// The width of a task head's last layer.
inline int TaskOutputs(const ModelConfig& model) {
  if (model.head() == HEAD_CLASSES) return model.labels_size();
  return model.head() == HEAD_SPAN ? 2 : 1;
}

inline int SequencesPerExample(Head head) { return head == HEAD_CHOICE ? kChoices : 1; }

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

// Such as "regression", for messages.
inline std::string_view PurposeOf(Head head) {
  constexpr std::array kPurposes = {"masked tokens", "classification", "regression",
                                    "question answering", "multiple choice"};
  return kPurposes[head];
}

}  // namespace drover
