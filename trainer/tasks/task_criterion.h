// The interface between a task head's outputs and its loss, predictions and metrics. Each kind of
// head implements it in a file of its own, such as span_criterion.cc, and is listed in the registry
// in task_criterion.cc.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "common/json.h"
#include "dataloader/task/task_reader.h"
#include "trainer/model/pass.h"

namespace drover {

// The arguments of TaskCriterion::Loss for one micro-batch. The outputs are fp32 [rows, outputs],
// with a row for each sequence, or for each token if the head does no pooling. Filler rows may
// follow the real ones.
struct TaskLossInputs {
  const Pass& pass;  // Its batch has the labels.
  at::Tensor outputs;
  double task_scale = 0;     // The factor of the summed task loss in the gradient.
  at::Tensor class_weights;  // fp32 [outputs], or undefined if all are 1.

  at::Tensor teacher_outputs;  // Undefined if there is no teacher.
  double teacher_scale = 0;    // The factor of the summed teacher loss in the gradient.
  double temperature = 1;
};

// The results of TaskCriterion::Loss. They are valid as long as the pass.
struct TaskLosses {
  // Each of these has an unscaled fp32 value for each of the batch's targets.
  at::Tensor task;
  at::Tensor correct;  // 1 where the argmax is the label, else 0. Undefined without has_accuracy().
  at::Tensor teacher;  // Undefined if there is no teacher.

  // The gradient of task_scale * sum(task) + teacher_scale * sum(teacher) with respect to the
  // outputs, in their shape. Undefined unless the pass is training.
  at::Tensor grad_outputs;
};

// What a model predicts for one item.
struct Prediction {
  Json value;                     // A name, a number, an answer or a list of some kind.
  Json details = Json::object();  // More keys for predictions.jsonl, such as "probability".
  Json for_scorer;                // Anything else that TaskScorer::Add needs. It is never shown.
  std::vector<float> embeddings;  // Those of a pair or a triple, for TaskScorer::Add.

  bool operator==(const Prediction&) const = default;
};

// Turns a head's outputs into predictions, and accumulates the task's metrics over a dev set.
class TaskScorer {
 public:
  virtual ~TaskScorer() = default;

  // Returns the prediction for an item, whose label it never reads. `outputs` are the head's
  // outputs for the item's sequences, flattened, without filler rows.
  virtual Prediction Predict(const Item& item, const EncodedItem& encoded,
                             std::span<const float> outputs) const = 0;

  // Compares Predict's result with the item's label, and adds it to the metrics. `encoded` must
  // have its labels. Returns the label as keys for predictions.jsonl, such as
  // {"label": "positive"}.
  virtual Json Add(const Item& item, const EncodedItem& encoded, const Prediction& prediction) = 0;

  // Follows the last Add. `lines` are those of predictions.jsonl, to which it may add keys.
  virtual void Finish(std::span<Json> /*lines*/) {}

  // Returns the metrics over `items`, as keys for results.json. Each is an item's number in the
  // order of Add, and may repeat. There must be at least one.
  virtual Json Metrics(std::span<const int64_t> items) const = 0;

  // Returns more keys for results.json: those of a ClassReport, if the task has classes.
  virtual Json Breakdown() const { return Json::object(); }
};

// Computes the loss of one kind of head, and makes its scorer. Implementations have no state.
class TaskCriterion {
 public:
  virtual ~TaskCriterion() = default;

  // Returns the number of targets in `batch`, which is the number of terms in each of its losses.
  virtual int64_t CountTargets(const Batch& batch) const = 0;

  // Whether a target is either right or wrong, so that task_accuracy is reported.
  virtual bool has_accuracy() const { return true; }

  // Returns the loss of each target and, in training, the gradient of the head's outputs.
  virtual TaskLosses Loss(const TaskLossInputs& inputs) const = 0;

  // In classification, the scorer reports the F1 of the class `positive`, or else macro F1.
  virtual std::unique_ptr<TaskScorer> MakeScorer(const TaskInfo& task,
                                                 std::optional<int> positive) const = 0;
};

// Returns the criterion of `head`, which must have a classifier. It lives as long as the process.
const TaskCriterion& CriterionOf(Head head);

// Returns the scorer of any task. `positive` is as in TaskCriterion::MakeScorer.
std::unique_ptr<TaskScorer> MakeScorer(const TaskInfo& task, std::optional<int> positive);

}  // namespace drover
