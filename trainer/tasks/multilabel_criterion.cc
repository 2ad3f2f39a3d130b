// The loss and the scorer of multi-label classification: a sigmoid for each class, scored by micro
// and macro F1 as scikit-learn computes them.
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "device/stream.h"
#include "trainer/tasks/class_report.h"
#include "trainer/tasks/task_criterion.h"

namespace drover {
namespace {

using Classes = std::vector<int>;  // In increasing order.

Classes Without(const Classes& classes, const Classes& others) {
  Classes rest;
  std::ranges::set_difference(classes, others, std::back_inserter(rest));
  return rest;
}

class MultiLabelScorer final : public TaskScorer {
 public:
  explicit MultiLabelScorer(const TaskInfo& task)
      : names_(task.labels().begin(), task.labels().end()),
        threshold_(task.has_threshold() ? task.threshold() : 0.5),
        report_(names_) {
    // macro_f1 is a mean over all classes, so the report lists them all.
    for (const std::string& name : names_) report_.Add(name, {});
  }

  Prediction Predict(const Item& /*item*/, const EncodedItem& /*encoded*/,
                     std::span<const float> logits) const override {
    Classes classes;
    std::vector<double> probabilities;
    for (int i = 0; i < std::ssize(logits); ++i) {
      const double probability = 1 / (1 + std::exp(-double{logits[i]}));
      if (probability <= threshold_) continue;
      classes.push_back(i);
      probabilities.push_back(probability);
    }
    return {.value = NamesOf(classes),
            .details = {{"probability", probabilities}},
            .for_scorer = classes};
  }

  Json Add(const Item& /*item*/, const EncodedItem& encoded,
           const Prediction& prediction) override {
    Outcome& outcome = outcomes_.emplace_back();
    for (const Target& target : encoded.sequences[0].targets) outcome.labelled.push_back(target.id);
    outcome.predicted = prediction.for_scorer.get<Classes>();
    Count(outcome, [&](int i, const MatchCounts& counts) { report_.Add(names_[i], counts); });
    // Each missed class is paired with a wrongly predicted one, as long as there are both.
    const Classes missed = Without(outcome.labelled, outcome.predicted);
    const Classes extra = Without(outcome.predicted, outcome.labelled);
    for (size_t i = 0; i < std::max(missed.size(), extra.size()); ++i) {
      report_.AddConfusion(i < missed.size() ? names_[missed[i]] : kNoClass,
                           i < extra.size() ? names_[extra[i]] : kNoClass);
    }
    return {{"label", NamesOf(outcome.labelled)}};
  }

  Json Metrics(std::span<const int64_t> items) const override {
    std::vector<MatchCounts> by_class(names_.size());
    double exact = 0;
    for (const int64_t item : items) {
      Count(outcomes_[item], [&](int i, const MatchCounts& counts) { by_class[i] += counts; });
      exact += outcomes_[item].labelled == outcomes_[item].predicted ? 1 : 0;
    }
    MatchCounts all;
    double sum_of_f1 = 0;
    for (const MatchCounts& counts : by_class) {
      all += counts;
      sum_of_f1 += counts.F1();
    }
    return {{"micro_f1", all.F1()},
            {"macro_f1", sum_of_f1 / static_cast<double>(by_class.size())},
            {"subset_accuracy", exact / static_cast<double>(items.size())}};
  }

  Json Breakdown() const override { return report_.ToJson(); }

 private:
  struct Outcome {
    Classes labelled, predicted;
  };

  // Calls `add` with each class of the outcome and what it adds to that class's counts.
  template <typename Adder>
  static void Count(const Outcome& outcome, const Adder& add) {
    for (const int i : outcome.predicted) add(i, {.predicted = 1});
    for (const int i : outcome.labelled) {
      add(i,
          {.labelled = 1, .correct = std::ranges::binary_search(outcome.predicted, i) ? 1.0 : 0.0});
    }
  }

  Json NamesOf(const Classes& classes) const {
    Json names = Json::array();
    for (const int i : classes) names.push_back(names_[i]);
    return names;
  }

  std::vector<std::string> names_;
  double threshold_;
  std::vector<Outcome> outcomes_;
  ClassReport report_;
};

// Returns 1 for each class of each sequence and 0 for the others, [sequences, classes] on the host.
at::Tensor Indicators(const Batch& batch, int64_t classes) {
  std::vector<float> values(batch.labels.size() * classes);
  for (size_t i = 0; i < batch.target_ids.size() && batch.target_ids[i] != kNoLabel; ++i) {
    const int64_t sequence =
        std::ranges::upper_bound(batch.offsets, batch.target_rows[i]) - batch.offsets.begin() - 1;
    values[(sequence * classes) + batch.target_ids[i]] = 1;
  }
  return at::tensor(values).view({-1, classes});
}

// Returns the binary cross entropy of `logits`, with the weights `yes` and `no` for the two
// answers.
at::Tensor BinaryCrossEntropy(const at::Tensor& logits, const at::Tensor& yes,
                              const at::Tensor& no) {
  return at::softplus(logits.neg()).mul(yes).add(at::softplus(logits).mul(no));
}

class MultiLabelLoss final : public TaskCriterion {
  int64_t CountTargets(const Batch& batch) const override { return std::ssize(batch.labels); }

  // The outputs are [sequences, classes]. A sequence's loss is the mean over the classes, and it is
  // correct if all of them are. A class's weight applies where the class is a label.
  TaskLosses Loss(const TaskLossInputs& inputs) const override {
    const Batch& batch = inputs.pass.batch();
    const int64_t sequences = std::ssize(batch.labels);
    const auto classes = static_cast<double>(inputs.outputs.size(1));
    const at::Tensor logits = inputs.outputs.narrow(0, 0, sequences);
    const at::Tensor labels = UploadAsync(Indicators(batch, logits.size(1)), logits.device());
    const at::Tensor yes =
        inputs.class_weights.defined() ? labels.mul(inputs.class_weights) : labels;
    const at::Tensor no = labels.neg().add_(1);
    TaskLosses losses{.task = BinaryCrossEntropy(logits, yes, no).mean(1),
                      .correct = logits.gt(0).eq(labels.gt(0)).all(1).to(at::kFloat)};
    at::Tensor grad = logits.sigmoid().mul(yes.add(no)).sub(yes).mul(inputs.task_scale / classes);
    if (inputs.teacher_outputs.defined()) {
      // T² KL(teacher ‖ student) at the temperature T, for each class's two answers.
      const double t = inputs.temperature;
      const at::Tensor soft = logits.div(t);
      const at::Tensor taught = inputs.teacher_outputs.narrow(0, 0, sequences).div(t);
      const at::Tensor p = taught.sigmoid();
      const at::Tensor q = taught.neg().sigmoid();
      losses.teacher =
          BinaryCrossEntropy(soft, p, q).sub(BinaryCrossEntropy(taught, p, q)).mean(1).mul(t * t);
      grad = grad.add(soft.sigmoid().sub(p), t * inputs.teacher_scale / classes);
    }
    if (inputs.pass.training()) {
      losses.grad_outputs =
          at::constant_pad_nd(grad, {0, 0, 0, inputs.outputs.size(0) - sequences});
    }
    return losses;
  }

  std::unique_ptr<TaskScorer> MakeScorer(const TaskInfo& task,
                                         std::optional<int> /*positive*/) const override {
    return std::make_unique<MultiLabelScorer>(task);
  }
};

}  // namespace

const TaskCriterion& MultiLabelCriterion() {
  static const MultiLabelLoss criterion;
  return criterion;
}

}  // namespace drover
