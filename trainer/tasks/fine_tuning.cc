#include "trainer/tasks/fine_tuning.h"

#include <ATen/ops/tensor.h>

#include "common/job/heads.h"

namespace drover {
namespace {

// Returns the rows of the encoder's output that the head reads: the first token of each sequence,
// padded with row 0 to a round count. Returns none if the head reads every row.
std::vector<int32_t> RowsToRead(const Batch& batch, const ModelConfig& model) {
  if (HasOutputsPerToken(model)) return {};
  std::vector<int32_t> rows(batch.offsets.begin(),
                            batch.offsets.begin() + std::ssize(batch.labels));
  rows.resize(RoundUp(std::ssize(rows), Batch::kRowMultiple));
  return rows;
}

// Runs the encoder and the head forward. The result lives in the memory of `pass`.
at::Tensor HeadOutputs(Pass& pass, Encoder& encoder, TaskHead& head,
                       const std::vector<int32_t>& rows) {
  const at::Tensor read = rows.empty() ? at::Tensor() : pass.Upload(rows);
  return head.Forward(pass, encoder.Forward(pass, head.reads_all_tokens() ? at::Tensor() : read),
                      read);
}

}  // namespace

FineTuning::FineTuning(const Model& model)
    : EncoderObjective(model, {{"task_loss", 1}, {"task_accuracy"}}),
      config_(model.config),
      criterion_(CriterionOf(config_.head())),
      head_(model) {}

FineTuning::FineTuning(const Model& student, const Model& teacher, const DistillConfig& config)
    : FineTuning(student) {
  teacher_.emplace(Encoder(teacher), TaskHead(teacher), config.temperature());
  metrics_[kTaskLoss].loss_weight = config.task_weight();
  metrics_.push_back({"teacher_loss", config.kl_weight()});
}

bool FineTuning::RunsTeacher(bool training) const {
  return teacher_ && (!training || metrics_[kTeacherLoss].loss_weight > 0);
}

void FineTuning::Count(const Batch& batch, bool training, std::span<uint64_t> counts) const {
  const int64_t targets = criterion_.CountTargets(batch);
  counts[kTaskLoss] += targets;
  if (criterion_.has_accuracy()) counts[kTaskAccuracy] += targets;
  if (RunsTeacher(training)) counts[kTeacherLoss] += targets;
}

at::Tensor FineTuning::Predict(const Batch& batch) {
  Pass pass = ForwardPass(batch);
  return HeadOutputs(pass, encoder_, head_, RowsToRead(batch, config_)).clone();
}

void FineTuning::SetClassWeights(const std::vector<double>& weights, at::Device device) {
  class_weights_ = at::tensor(weights).to(device, at::kFloat);
}

void FineTuning::ComputeLosses(LossContext& context) {
  Pass& pass = context.pass;
  const std::vector<int32_t> rows = RowsToRead(pass.batch(), config_);
  TaskLossInputs inputs{
      .pass = pass, .task_scale = context.scales[kTaskLoss], .class_weights = class_weights_};
  // The teacher runs first, so that the student's activations can reuse its memory.
  if (RunsTeacher(pass.training())) {
    Pass frozen = pass.WithoutTraining();
    inputs.teacher_outputs = HeadOutputs(frozen, teacher_->encoder, teacher_->head, rows).clone();
    inputs.teacher_scale = context.scales[kTeacherLoss];
    inputs.temperature = teacher_->temperature;
  }
  inputs.outputs = HeadOutputs(pass, encoder_, head_, rows);

  const TaskLosses losses = criterion_.Loss(inputs);
  context.Record(kTaskLoss, losses.task);
  if (losses.correct.defined()) context.Record(kTaskAccuracy, losses.correct);
  if (losses.teacher.defined()) context.Record(kTeacherLoss, losses.teacher);
  if (pass.training()) encoder_.Backward(pass, head_.Backward(pass, losses.grad_outputs));
}

}  // namespace drover
