// The registry of criteria, with one for each kind of task head.
#include "trainer/tasks/task_criterion.h"

#include <map>

namespace drover {

// Each of these functions is defined in the file of the same name, such as span_criterion.cc.
const TaskCriterion& ClassificationCriterion();
const TaskCriterion& RegressionCriterion();
const TaskCriterion& SpanCriterion();
const TaskCriterion& MultipleChoiceCriterion();

const TaskCriterion& CriterionOf(Head head) {
  static const std::map<Head, const TaskCriterion*> criteria = {
      {HEAD_CLASSES, &ClassificationCriterion()},
      {HEAD_NUMBER, &RegressionCriterion()},
      {HEAD_SPAN, &SpanCriterion()},
      {HEAD_CHOICE, &MultipleChoiceCriterion()},
  };
  return *criteria.at(head);
}

}  // namespace drover
