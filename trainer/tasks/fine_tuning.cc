#include "trainer/tasks/fine_tuning.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/tensor.h>

#include "device/stream.h"
#include "trainer/kernels/teacher_losses.h"
#include "trainer/tasks/softmax_targets.h"

namespace drover {
namespace {

// The logit of an option that is not there. It stays finite at any temperature.
constexpr double kNoOption = -1e30;

// Each example's [CLS], and filler. None if the head reads every row.
std::vector<int32_t> RowsToRead(const Batch& batch, Head head) {
  if (head == HEAD_SPAN) return {};
  std::vector<int32_t> rows(batch.offsets.begin(),
                            batch.offsets.begin() + std::ssize(batch.labels));
  rows.resize(RoundUp(std::ssize(rows), Batch::kRowMultiple));
  return rows;
}

at::Tensor Outputs(Pass& pass, Encoder& encoder, TaskHead& head, const std::vector<int32_t>& rows) {
  const at::Tensor read = rows.empty() ? at::Tensor() : pass.Upload(rows);
  return head.Forward(pass, encoder.Forward(pass, read), read);
}

}  // namespace

FineTuning::FineTuning(const Model& model)
    : EncoderObjective(model, {{"task_loss", 1}, {"task_accuracy"}}),
      config_(model.config),
      head_(model) {}

FineTuning::FineTuning(const Model& student, const Model& teacher, const DistillConfig& config)
    : FineTuning(student) {
  teacher_ = TaskTeacher{Encoder(teacher), TaskHead(teacher), config.temperature()};
  measures_[kTaskLoss].loss_weight = config.task_weight();
  measures_.push_back({"teacher_loss", config.kl_weight()});
}

bool FineTuning::AsksTeacher(bool training) const {
  return teacher_ && (!training || measures_[kTeacherLoss].loss_weight > 0);
}

void FineTuning::Count(const Batch& batch, bool training, std::span<uint64_t> counts) const {
  const size_t decisions = SoftmaxTargetsIn(batch, config_).answers.size();
  counts[kTaskLoss] += decisions;
  if (config_.head() != HEAD_NUMBER) counts[kTaskAccuracy] += decisions;
  if (AsksTeacher(training)) counts[kTeacherLoss] += decisions;
}

at::Tensor FineTuning::Predict(const Batch& batch) {
  Pass pass = ForwardPass(batch);
  return Outputs(pass, encoder_, head_, RowsToRead(batch, config_.head())).clone();
}

void FineTuning::Learn(LossContext& context) {
  Pass& pass = context.pass;
  const std::vector<int32_t> rows = RowsToRead(pass.batch(), config_.head());
  const SoftmaxTargets decisions = SoftmaxTargetsIn(pass.batch(), config_);
  const at::Tensor options = pass.Upload(decisions.options);
  const auto by_decision = [&](const at::Tensor& outputs) {
    return at::constant_pad_nd(outputs.flatten(), {1, 0}, kNoOption)
        .index_select(0, options)
        .view({-1, decisions.most_options});
  };

  // The teacher goes first, so that the student's activations take the memory that it is done with.
  at::Tensor taught;
  if (AsksTeacher(pass.training())) {
    Pass frozen = pass.WithoutTraining();
    taught = by_decision(Outputs(frozen, teacher_->encoder, teacher_->head, rows));
  }
  const at::Tensor outputs = Outputs(pass, encoder_, head_, rows);
  const at::Tensor gradient =
      config_.head() == HEAD_NUMBER
          ? LossOfNumbers(context, by_decision(outputs), taught)
          : LossOfChoices(context, by_decision(outputs), taught, decisions.answers);
  if (!pass.training()) return;
  const at::Tensor doutputs = outputs.new_zeros({1 + outputs.numel()})
                                  .index_add_(0, options, gradient.flatten())
                                  .slice(0, 1)
                                  .view(outputs.sizes());
  encoder_.Backward(pass, head_.Backward(pass, doutputs));
}

at::Tensor FineTuning::LossOfChoices(const LossContext& context, const at::Tensor& logits,
                                     const at::Tensor& taught,
                                     std::span<const int32_t> answers) const {
  const Pass& pass = context.pass;
  Compute plain = pass.compute();  // The tables are small, and in fp32.
  plain.reference = true;
  const at::Tensor right = pass.Upload(answers);
  const Scores scores = NewScores(pass, logits.size(0));
  at::Tensor gradient = pass.NewFloats(logits.sizes());
  CrossEntropy(plain, logits, right, scores, context.scales[kTaskLoss], gradient);
  context.Record(kTaskLoss, scores.loss);
  context.Record(kTaskAccuracy, scores.correct);
  if (taught.defined()) {
    const at::Tensor divergences = pass.NewFloats({logits.size(0)});
    KlDivergence(
        plain, logits, taught, teacher_->temperature,
        {right.new_ones(right.sizes()), divergences, context.scales[kTeacherLoss], gradient});
    context.Record(kTeacherLoss, divergences);
  }
  return gradient;
}

at::Tensor FineTuning::LossOfNumbers(const LossContext& context, const at::Tensor& numbers,
                                     const at::Tensor& taught) {
  const auto miss = [&](Index loss, const at::Tensor& wanted) {
    const at::Tensor errors = numbers.sub(wanted);
    context.Record(loss, errors.square());
    return errors.mul(2 * context.scales[loss]);
  };
  std::vector<float> values;
  for (const Label& label : context.pass.batch().labels) values.push_back(label.value);
  const at::Tensor gradient =
      miss(kTaskLoss, UploadAhead(at::tensor(values).unsqueeze(1), numbers.device()));
  return taught.defined() ? gradient.add(miss(kTeacherLoss, taught)) : gradient;
}

}  // namespace drover
