#include "trainer/tasks/embedding_training.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>

#include "common/job/heads.h"
#include "device/stream.h"

namespace drover {
namespace {

// The columns that follow an embedding in a gathered row. They hold the fields of its Label, which
// a rank without examples could not know otherwise.
enum LabelColumn : uint8_t { kTexts, kIsScored, kScore, kLabelColumns };

int TextsPerExample(const Batch& batch) { return batch.labels[0].text_count(); }

at::Tensor WithLabels(const at::Tensor& embeddings, const Batch& batch) {
  std::vector<float> columns;
  for (const auto& [texts, is_scored, score] : batch.labels) {
    columns.insert(columns.end(),
                   {static_cast<float>(texts), static_cast<float>(is_scored), score});
  }
  return at::cat(
      {embeddings, UploadAsync(at::tensor(columns).view({-1, kLabelColumns}), embeddings.device())},
      1);
}

}  // namespace

EmbeddingTraining::EmbeddingTraining(const Model& model)
    : model_(model),
      metrics_({{"task_loss", 1}, {"task_accuracy"}}),
      workspace_(model.compute.device),
      embedder_(model) {}

EmbeddingTraining::EmbeddingTraining(const Model& student, const Model& teacher,
                                     const DistillConfig& config)
    : EmbeddingTraining(student) {
  teacher_.emplace(teacher);
  metrics_[kTaskLoss].loss_weight = config.task_weight();
  metrics_.push_back({"teacher_loss", config.kl_weight()});
}

bool EmbeddingTraining::Computes(Index loss, bool training) const {
  return loss < metrics_.size() && (!training || metrics_[loss].loss_weight > 0);
}

bool EmbeddingTraining::HasTaskLoss(const Batch& batch, bool training) const {
  return TextsPerExample(batch) > 1 && Computes(kTaskLoss, training);
}

void EmbeddingTraining::Count(const Batch& batch, bool training, std::span<uint64_t> counts) const {
  if (Computes(kTeacherLoss, training)) counts[kTeacherLoss] += batch.labels.size();
  if (!HasTaskLoss(batch, training)) return;
  const size_t examples = batch.labels.size() / TextsPerExample(batch);
  counts[kTaskLoss] += examples;
  if (!batch.labels[0].has_score()) counts[kTaskAccuracy] += examples;
}

at::Tensor EmbeddingTraining::Predict(const Batch& batch) {
  Pass pass(model_.compute, workspace_, batch);
  return embedder_.Forward(pass);
}

void EmbeddingTraining::Forward(const Batch& batch, const PassOptions* options) {
  pass_.reset();
  // The teacher runs first, so that the student's activations can reuse its memory.
  if (teacher_ && Computes(kTeacherLoss, options != nullptr)) {
    Pass frozen(model_.compute, workspace_, batch);
    targets_ = teacher_->Forward(frozen);
  }
  if (options != nullptr) options_ = *options;
  embeddings_ = embedder_.Forward(
      pass_.emplace(model_.compute, workspace_, batch, options == nullptr ? nullptr : &options_));
}

at::Tensor EmbeddingTraining::EmbedStep(const WholeStep& step) {
  const bool training = step.first_options != nullptr;
  if (step.batches.empty() || !HasTaskLoss(step.batches[0], training)) {
    return at::zeros({0, TaskOutputs(model_.config) + kLabelColumns},
                     at::device(model_.compute.device));
  }
  // Recomputation keeps the fewest activations of any pass that has dropout.
  const PassOptions forward_only{.recompute = true};
  std::vector<at::Tensor> rows(step.batches.size());
  for (size_t i = training ? 1 : 0; i < rows.size(); ++i) {
    step.on_batch(i);
    Pass pass(model_.compute, workspace_, step.batches[i], training ? &forward_only : nullptr);
    rows[i] = WithLabels(embedder_.Forward(pass), step.batches[i]);
  }
  if (training) {
    step.on_batch(0);
    Forward(step.batches[0], step.first_options);
    rows[0] = WithLabels(embeddings_, step.batches[0]);
  }
  return at::cat(rows);
}

absl::Status EmbeddingTraining::BeginStep(const WholeStep& step) {
  pass_.reset();
  ASSIGN_OR_RETURN(const GatheredRows gathered, step.gather(EmbedStep(step)));
  if (gathered.all.size(0) == 0) return absl::OkStatus();
  const int64_t width = TaskOutputs(model_.config);
  const at::Tensor labels = gathered.all.slice(1, width).cpu();
  const auto texts = labels[0][kTexts].item<int64_t>();
  const at::Tensor embeddings =
      gathered.all.slice(1, 0, width).contiguous().view({-1, texts, width});
  next_example_ = gathered.first_own / texts;
  if (labels[0][kIsScored].item<bool>()) {
    const at::Tensor scores = labels.select(1, kScore).slice(0, 0, {}, texts).contiguous();
    step_loss_ = CoSentLoss(embeddings, std::span(scores.const_data_ptr<float>(), scores.numel()));
  } else {
    step_loss_ = InBatchNegativesLoss(model_.compute, embeddings);
  }
  return absl::OkStatus();
}

at::Tensor EmbeddingTraining::TakeLosses(const Batch& batch, std::span<const uint64_t> step_counts,
                                         const at::Tensor& grad) {
  const bool training = grad.defined();
  at::Tensor sums =
      at::zeros({std::ssize(metrics_)}, at::device(model_.compute.device).dtype(at::kDouble));
  if (HasTaskLoss(batch, training)) {
    const int64_t examples = std::ssize(batch.labels) / TextsPerExample(batch);
    const auto own = [&](const at::Tensor& all) { return all.narrow(0, next_example_, examples); };
    sums[kTaskLoss] = own(step_loss_.values).sum(at::kDouble);
    if (step_loss_.correct.defined())
      sums[kTaskAccuracy] = own(step_loss_.correct).sum(at::kDouble);
    if (training)
      grad.add_(own(step_loss_.gradient).flatten(0, 1), metrics_[kTaskLoss].loss_weight);
    next_example_ += examples;
  }
  if (Computes(kTeacherLoss, training)) {
    const at::Tensor gaps = embeddings_.sub(targets_);
    const at::Tensor relative =
        gaps.div(targets_.square().sum(1, /*keepdim=*/true).clamp_min_(1e-12));
    sums[kTeacherLoss] = gaps.mul(relative).sum(1).sum(at::kDouble);
    if (training) {
      grad.add_(relative, 2 * metrics_[kTeacherLoss].loss_weight /
                              static_cast<double>(step_counts[kTeacherLoss]));
    }
  }
  return sums;
}

BatchScores EmbeddingTraining::Score(const Batch& batch) {
  if (teacher_) Forward(batch, /*options=*/nullptr);
  pass_.reset();
  return {TakeLosses(batch, {}, /*grad=*/{}),
          std::vector<std::vector<ExampleScore>>(metrics_.size())};
}

at::Tensor EmbeddingTraining::AddGradients(const Batch& batch,
                                           std::span<const uint64_t> step_counts,
                                           const PassOptions& options) {
  if (!pass_) Forward(batch, &options);
  const at::Tensor grad = at::zeros_like(embeddings_);
  at::Tensor sums = TakeLosses(batch, step_counts, grad);
  if (pass_) embedder_.Backward(*pass_, grad.mul_(options.loss_scale));
  pass_.reset();
  return sums;
}

}  // namespace drover
