// The cross-entropy loss and the argmax that the classification, tagging, multiple-choice and span
// heads share.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trainer/tasks/task_criterion.h"

namespace drover {

// Lists the softmaxes in a batch: for each one, which of the head's outputs are its logits, and
// which of those is the label. There is one for each example's class, for each question's choice,
// or for each of a window's start and end positions.
class SoftmaxTargets {
 public:
  // `max_logits` is the width of the widest softmax. Narrower ones are padded to it.
  explicit SoftmaxTargets(int64_t max_logits) : max_logits_(max_logits) {}

  // Adds a softmax over `count` elements of the flattened outputs, which begin at `first` and are
  // `stride` apart. `label` is in [0, count).
  void Add(int first, int count, int stride, int label);

  // Returns each softmax's cross-entropy with its label and, if there is a teacher,
  // T² KL(teacher ‖ student) at the temperature T.
  TaskLosses Loss(const TaskLossInputs& inputs) const;

 private:
  int64_t max_logits_;
  // [softmaxes, max_logits]: 1 + an index into the flattened outputs, or 0 for padding.
  std::vector<int32_t> indices_;
  std::vector<int32_t> labels_;  // [softmaxes]
};

// The index of the largest logit, and its probability under a softmax.
struct TopClass {
  int index = 0;
  double probability = 0;
};

// A tie goes to the lowest index. `logits` must not be empty.
TopClass TopClassOf(std::span<const float> logits);

}  // namespace drover
