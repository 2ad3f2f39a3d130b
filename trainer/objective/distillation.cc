#include "trainer/objective/distillation.h"

#include <algorithm>

#include "trainer/kernels/teacher_losses.h"

namespace drover {

Distillation::Distillation(const Model& student, const Model& teacher, DistillConfig config,
                           TokenId mask, const std::vector<float>& unigram_losses)
    : MaskedLm(student, mask, unigram_losses, config.mlm_weight()),
      config_(std::move(config)),
      teacher_(teacher),
      states_compare_(student.config.has_bridge_size() ||
                      student.config.hidden_size() == teacher.config.hidden_size()) {
  if (student.config.has_bridge_size()) bridge_ = student.GetLinear("bridge");
  measures_.insert(measures_.end(),
                   {{"kl_loss", config_.kl_weight()}, {"cosine_loss", config_.cosine_weight()}});
}

bool Distillation::Uses(OwnIndex loss, bool training) const {
  return (!training || measures_[loss].loss_weight > 0) && (loss == kKlLoss || states_compare_);
}

Distillation::Rows Distillation::ChooseRows(const Batch& batch, bool training) const {
  Rows rows{.all = config_.positions() == POSITIONS_ALL &&
                   (Uses(kKlLoss, training) || Uses(kCosineLoss, training))};
  if (!rows.all) {
    rows.labels = batch.target_ids;
    for (const int32_t label : rows.labels) rows.counted.push_back(label == kNoLabel ? 0 : 1);
    return rows;
  }
  rows.labels.assign(batch.ids.size(), kNoLabel);
  for (size_t i = 0; i < CountLabels(batch.target_ids); ++i) {
    rows.labels[batch.target_rows[i]] = batch.target_ids[i];
  }
  rows.counted.assign(batch.real_rows(), 1);
  rows.counted.resize(batch.ids.size());
  return rows;
}

void Distillation::Count(const Batch& batch, bool training, std::span<uint64_t> counts) const {
  MaskedLm::Count(batch, training, counts);
  const int64_t counted = std::ranges::count(ChooseRows(batch, training).counted, 1);
  for (const OwnIndex loss : {kKlLoss, kCosineLoss}) {
    if (Uses(loss, training)) counts[loss] += counted;
  }
}

void Distillation::Learn(LossContext& context) {
  Pass& pass = context.pass;
  const Rows rows = ChooseRows(pass.batch(), pass.training());
  if (rows.labels.empty()) return;
  const at::Tensor kept = rows.all ? at::Tensor() : pass.Upload(pass.batch().target_rows);
  const bool cosine = Uses(kCosineLoss, pass.training());

  // The teacher goes first, so that the student's activations take the memory that it is done with.
  Teacher::Reading reading;
  if (cosine || Uses(kKlLoss, pass.training())) reading = teacher_.Read(pass, kept);
  const at::Tensor states = encoder_.Forward(pass, kept);
  const at::Tensor dstates =
      pass.training() ? pass.New(states.size(0), states.size(1)) : at::Tensor();
  MatchTokens(context, rows, states, reading.features, dstates);
  if (cosine) MatchStates(context, rows, states, reading.states, dstates);
  if (pass.training()) encoder_.Backward(pass, dstates);
}

void Distillation::MatchTokens(const LossContext& context, const Rows& rows,
                               const at::Tensor& states, const at::Tensor& teacher_features,
                               const at::Tensor& dstates) const {
  const Pass& pass = context.pass;
  const auto temporaries = pass.Temporaries();
  Scores scores = NewScores(pass, states.size(0));
  const at::Tensor divergences = pass.NewFloats({states.size(0)}).zero_();
  const at::Tensor counted = pass.Upload(rows.counted);
  const at::Tensor labels = pass.Upload(rows.labels);
  const auto loss = [&](Range part, const at::Tensor& logits, const at::Tensor& dlogits) {
    SoftTargets taught{.temperature = config_.temperature(),
                       .counted = Part(counted, part),
                       .divergences = Part(divergences, part),
                       .scale = context.scales[kKlLoss]};
    const bool asks_teacher = Uses(kKlLoss, pass.training());
    if (asks_teacher) taught.logits = teacher_.Logits(pass, Part(teacher_features, part));
    CrossEntropy(pass.compute(), logits, Part(labels, part),
                 {Part(scores.loss, part), Part(scores.correct, part)}, context.scales[kMlmLoss],
                 dlogits, asks_teacher ? &taught : nullptr);
  };
  mlm_head_.Apply(pass, states, loss, dstates);
  context.Record(kKlLoss, divergences);

  if (rows.all && !pass.batch().target_rows.empty()) {
    // A filler target points at row 0, which is a [CLS] and so has no score.
    const at::Tensor targets = pass.Upload(pass.batch().target_rows);
    scores = {scores.loss.index_select(0, targets), scores.correct.index_select(0, targets)};
  }
  RecordMlm(context, scores);
}

void Distillation::MatchStates(const LossContext& context, const Rows& rows,
                               const at::Tensor& states, const at::Tensor& teacher_states,
                               const at::Tensor& dstates) const {
  const Pass& pass = context.pass;
  const auto temporaries = pass.Temporaries();
  at::Tensor compared = states;
  at::Tensor dcompared = dstates;
  if (bridge_) {
    compared = pass.New(states.size(0), teacher_states.size(1));
    if (pass.training()) dcompared = pass.New(compared.size(0), compared.size(1)).zero_();
    LinearForward(pass.compute(), *bridge_, states, compared);
  }
  const at::Tensor distances = pass.NewFloats({states.size(0)});
  CosineDistance(pass.compute(), compared, teacher_states,
                 {pass.Upload(rows.counted), distances, context.scales[kCosineLoss], dcompared});
  context.Record(kCosineLoss, distances);
  if (bridge_ && pass.training()) {
    AddWeightGradients(pass.compute(), *bridge_, states, dcompared);
    AddInputGradient(pass.compute(), *bridge_, dcompared, dstates);
  }
}

}  // namespace drover
