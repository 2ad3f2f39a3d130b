#include "trainer/objective/distillation.h"

#include <algorithm>
#include <numeric>

#include "trainer/kernels/relation_loss.h"
#include "trainer/kernels/teacher_losses.h"

namespace drover {
namespace {

std::vector<int32_t> FirstRows(int64_t count) {
  std::vector<int32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace

Distillation::Distillation(const Model& student, const Model& teacher, DistillConfig config,
                           TokenId mask, const std::vector<float>& unigram_losses)
    : MaskedLm(student, mask, unigram_losses, config.mlm_weight()),
      config_(std::move(config)),
      teacher_(teacher),
      states_comparable_(student.config.has_bridge_size() ||
                         student.config.hidden_size() == teacher.config.hidden_size()) {
  if (student.config.has_bridge_size()) bridge_ = student.GetLinear("bridge");
  metrics_.insert(metrics_.end(),
                  {{"kl_loss", config_.kl_weight()}, {"cosine_loss", config_.cosine_weight()}});
  if (config_.relation_weight() == 0) return;
  metrics_.push_back({"relation_loss", config_.relation_weight()});
  // If no loss trains the head, a gain of zero would be mistaken for a model that does not learn.
  reports_context_gain_ = config_.mlm_weight() + config_.kl_weight() > 0;
}

bool Distillation::Uses(ExtraMetric loss, bool training) const {
  if (loss == kRelationLoss) return config_.relation_weight() > 0;
  return (!training || metrics_[loss].loss_weight > 0) && (loss == kKlLoss || states_comparable_);
}

Distillation::Rows Distillation::ChooseRows(const Batch& batch, bool training) const {
  const bool counts_all = config_.positions() == POSITIONS_ALL &&
                          (Uses(kKlLoss, training) || Uses(kCosineLoss, training));
  // The encoder needs some rows to compute, and the relation loss needs it even without a target.
  Rows rows{.all = counts_all || (Uses(kRelationLoss, training) && batch.target_rows.empty())};
  if (!rows.all) {
    rows.labels = batch.target_ids;
    for (const int32_t label : rows.labels) rows.counted.push_back(label == kNoLabel ? 0 : 1);
    return rows;
  }
  rows.labels.assign(batch.ids.size(), kNoLabel);
  for (size_t i = 0; i < CountLabels(batch.target_ids); ++i) {
    rows.labels[batch.target_rows[i]] = batch.target_ids[i];
  }
  rows.counted.assign(counts_all ? batch.real_rows() : 0, 1);
  rows.counted.resize(batch.ids.size());
  return rows;
}

std::vector<int32_t> Distillation::TokenRows(const Batch& batch, const Rows& rows) {
  if (!rows.all) return LabelledRows(batch.target_rows, batch.target_ids);
  return FirstRows(std::ranges::count(rows.counted, 1));
}

void Distillation::Count(const Batch& batch, bool training, std::span<uint64_t> counts) const {
  MaskedLm::Count(batch, training, counts);
  const int64_t counted = std::ranges::count(ChooseRows(batch, training).counted, 1);
  for (const ExtraMetric loss : {kKlLoss, kCosineLoss}) {
    if (Uses(loss, training)) counts[loss] += counted;
  }
  if (Uses(kRelationLoss, training)) counts[kRelationLoss] += batch.real_rows();
}

void Distillation::ComputeLosses(LossContext& context) {
  Pass& pass = context.pass;
  const Rows rows = ChooseRows(pass.batch(), pass.training());
  if (rows.labels.empty()) return;
  const at::Tensor row_indices = rows.all ? at::Tensor() : pass.Upload(pass.batch().target_rows);
  const bool cosine = Uses(kCosineLoss, pass.training());
  const bool relations = Uses(kRelationLoss, pass.training());

  // The teacher runs first, so that the student's activations reuse the workspace that it frees.
  Teacher::Outputs teacher_outputs;
  if (cosine || relations || Uses(kKlLoss, pass.training())) {
    teacher_outputs = teacher_.Forward(
        pass, row_indices, relations ? std::optional(config_.relation_layer()) : std::nullopt);
  }
  const at::Tensor states = encoder_.Forward(pass, row_indices);
  const at::Tensor grad_states =
      pass.training() ? pass.New(states.size(0), states.size(1)) : at::Tensor();
  AddLogitLosses(context, rows, states, teacher_outputs.features, grad_states);
  if (cosine) AddCosineLoss(context, rows, states, teacher_outputs.states, grad_states);
  const at::Tensor grad_qkv =
      relations ? RecordRelationLoss(context, teacher_outputs.qkv) : at::Tensor();
  if (pass.training()) encoder_.Backward(pass, grad_states, grad_qkv);
}

at::Tensor Distillation::RecordRelationLoss(const LossContext& context,
                                            const at::Tensor& teacher_qkv) const {
  const Pass& pass = context.pass;
  const Batch& batch = pass.batch();
  const at::Tensor& qkv = encoder_.last_qkv();
  const RelationLoss loss{
      .heads = config_.relation_heads(),
      .offsets = std::span(batch.offsets).first(batch.pair_labels.size() + 1),
      .device_offsets = pass.offsets(),
      .student = qkv,
      .teacher = teacher_qkv,
      .scale = context.scales[kRelationLoss],
      .gradient = pass.training() ? pass.NewLike(qkv, pass.rows()) : at::Tensor()};
  context.Record(kRelationLoss, RelationDivergence(pass.compute(), loss),
                 [&] { return FirstRows(batch.real_rows()); });
  return loss.gradient;
}

void Distillation::AddLogitLosses(const LossContext& context, const Rows& rows,
                                  const at::Tensor& states, const at::Tensor& teacher_features,
                                  const at::Tensor& grad_states) const {
  const Pass& pass = context.pass;
  const auto temporaries = pass.Temporaries();
  Scores scores = NewScores(pass, states.size(0));
  const at::Tensor divergences = pass.NewFloats({states.size(0)}).zero_();
  const at::Tensor counted = pass.Upload(rows.counted);
  const at::Tensor labels = pass.Upload(rows.labels);
  const auto loss = [&](Range part, const at::Tensor& logits, const at::Tensor& grad_logits) {
    SoftTargets soft_targets{.temperature = config_.temperature(),
                             .counted = Part(counted, part),
                             .divergences = Part(divergences, part),
                             .scale = context.scales[kKlLoss]};
    const bool uses_kl = Uses(kKlLoss, pass.training());
    if (uses_kl) soft_targets.logits = teacher_.Logits(pass, Part(teacher_features, part));
    CrossEntropy(pass.compute(), logits, Part(labels, part),
                 {Part(scores.loss, part), Part(scores.correct, part)}, context.scales[kMlmLoss],
                 grad_logits, uses_kl ? &soft_targets : nullptr);
  };
  mlm_head_.Apply(pass, states, loss, grad_states);
  context.Record(kKlLoss, divergences, [&] { return TokenRows(pass.batch(), rows); });

  if (rows.all && !pass.batch().target_rows.empty()) {
    // Keep only the targets' scores. A padding target points at row 0, a [CLS] token whose score is
    // zero.
    const at::Tensor targets = pass.Upload(pass.batch().target_rows);
    scores = {scores.loss.index_select(0, targets), scores.correct.index_select(0, targets)};
  }
  RecordMlm(context, scores);
}

void Distillation::AddCosineLoss(const LossContext& context, const Rows& rows,
                                 const at::Tensor& states, const at::Tensor& teacher_states,
                                 const at::Tensor& grad_states) const {
  const Pass& pass = context.pass;
  const auto temporaries = pass.Temporaries();
  at::Tensor compared = states;
  at::Tensor grad_compared = grad_states;
  if (bridge_) {
    compared = pass.New(states.size(0), teacher_states.size(1));
    if (pass.training()) grad_compared = pass.New(compared.size(0), compared.size(1)).zero_();
    LinearForward(pass.compute(), *bridge_, states, compared);
  }
  const at::Tensor distances = pass.NewFloats({states.size(0)});
  CosineDistance(
      pass.compute(), compared, teacher_states,
      {pass.Upload(rows.counted), distances, context.scales[kCosineLoss], grad_compared});
  context.Record(kCosineLoss, distances, [&] { return TokenRows(pass.batch(), rows); });
  if (bridge_ && pass.training()) {
    AddWeightGradients(pass.compute(), *bridge_, states, grad_compared);
    AddInputGradient(pass.compute(), *bridge_, grad_compared, grad_states);
  }
}

}  // namespace drover
