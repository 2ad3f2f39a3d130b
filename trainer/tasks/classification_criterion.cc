// The loss and the scorer of classification: a softmax over the classes for each sequence, scored
// by accuracy, F1 and Matthews correlation.
#include "trainer/tasks/class_report.h"
#include "trainer/tasks/metrics.h"
#include "trainer/tasks/softmax_loss.h"
#include "trainer/tasks/task_criterion.h"

namespace drover {
namespace {

class ClassificationScorer final : public TaskScorer {
 public:
  ClassificationScorer(const TaskInfo& task, std::optional<int> positive)
      : task_(task), positive_(positive), report_({task.labels().begin(), task.labels().end()}) {}

  Prediction Predict(const Item& /*item*/, const EncodedItem& /*encoded*/,
                     std::span<const float> logits) const override {
    const auto [index, probability] = TopClassOf(logits);
    return {.value = task_.labels(index),
            .details = {{"probability", probability}},
            .for_scorer = index};
  }

  Json Add(const Item& /*item*/, const EncodedItem& encoded,
           const Prediction& prediction) override {
    const int label = encoded.sequences[0].label.index;
    const int predicted = prediction.for_scorer.get<int>();
    outcomes_.emplace_back(label, predicted);
    report_.Add(task_.labels(label), {.labelled = 1, .correct = label == predicted ? 1.0 : 0.0});
    report_.Add(task_.labels(predicted), {.predicted = 1});
    if (label != predicted) report_.AddConfusion(task_.labels(label), task_.labels(predicted));
    return {{"label", task_.labels(label)}};
  }

  Json Metrics(std::span<const int64_t> items) const override {
    const ConfusionCounts counts = CountOutcomes(task_.labels_size(), outcomes_, items);
    Json metrics = {{"accuracy", counts.Accuracy()},
                    {"f1", positive_ ? counts.F1(*positive_) : counts.MacroF1()},
                    {"matthews", counts.Matthews()},
                    {"majority_accuracy", counts.MajorityAccuracy()}};
    if (positive_) metrics["positive_class"] = task_.labels(*positive_);
    return metrics;
  }

  Json Breakdown() const override { return report_.ToJson(); }

 private:
  TaskInfo task_;
  std::optional<int> positive_;
  std::vector<std::pair<int, int>> outcomes_;
  ClassReport report_;
};

class ClassificationLoss final : public TaskCriterion {
  int64_t CountTargets(const Batch& batch) const override { return std::ssize(batch.labels); }

  // The outputs are [sequences, classes].
  TaskLosses Loss(const TaskLossInputs& inputs) const override {
    const std::vector<Label>& labels = inputs.pass.batch().labels;
    const int classes = static_cast<int>(inputs.outputs.size(1));
    SoftmaxTargets targets(classes);
    for (int i = 0; i < std::ssize(labels); ++i) {
      targets.Add(i * classes, classes, /*stride=*/1, labels[i].index);
    }
    return targets.Loss(inputs);
  }

  std::unique_ptr<TaskScorer> MakeScorer(const TaskInfo& task,
                                         std::optional<int> positive) const override {
    return std::make_unique<ClassificationScorer>(task, positive);
  }
};

}  // namespace

const TaskCriterion& ClassificationCriterion() {
  static const ClassificationLoss criterion;
  return criterion;
}

}  // namespace drover
