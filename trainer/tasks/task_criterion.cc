// The registry of criteria, with one for each kind of task head.
#include "trainer/tasks/task_criterion.h"

#include <map>

namespace drover {

// Each of these functions is defined in the file of the same name, such as span_criterion.cc.
const TaskCriterion& ClassificationCriterion();
const TaskCriterion& RegressionCriterion();
const TaskCriterion& SpanCriterion();
const TaskCriterion& MultipleChoiceCriterion();
const TaskCriterion& TokensCriterion();
const TaskCriterion& MultiLabelCriterion();
std::unique_ptr<TaskScorer> MakeEmbeddingScorer();  // In embedding_scorer.cc.

const TaskCriterion& CriterionOf(Head head) {
  static const std::map<Head, const TaskCriterion*> criteria = {
      {HEAD_CLASSES, &ClassificationCriterion()},
      {HEAD_NUMBER, &RegressionCriterion()},
      {HEAD_SPAN, &SpanCriterion()},
      {HEAD_CHOICE, &MultipleChoiceCriterion()},
      {HEAD_TOKENS, &TokensCriterion()},
      {HEAD_MULTILABEL, &MultiLabelCriterion()},
  };
  return *criteria.at(head);
}

std::unique_ptr<TaskScorer> MakeScorer(const TaskInfo& task, std::optional<int> positive) {
  const Head head = SpecOf(task.task()).head;
  return head == HEAD_EMBEDDING ? MakeEmbeddingScorer()
                                : CriterionOf(head).MakeScorer(task, positive);
}

}  // namespace drover
