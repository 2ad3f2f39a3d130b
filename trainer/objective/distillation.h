// Knowledge distillation from a frozen teacher during pretraining, as in DistilBERT and MiniLM.
#pragma once

#include <optional>

#include "trainer/model/encoder.h"
#include "trainer/model/heads.h"
#include "trainer/objective/masked_lm.h"

namespace drover {

// The frozen model that the student imitates. It runs without dropout, and keeps no activations
// beyond those that it returns.
class Teacher {
 public:
  // `model` must outlive this object.
  explicit Teacher(const Model& model) : config_(model.config), encoder_(model), head_(model) {}

  struct Outputs {
    at::Tensor states;    // The last hidden states: [rows, hidden].
    at::Tensor features;  // The MLM head's transformed states: [rows, embedding].
    at::Tensor qkv;       // One layer's queries, keys and values: [tokens, 3 * hidden].
  };

  // Runs the teacher on the pass's batch. Returns its outputs at the row indices `rows`, or at
  // every row if `rows` is undefined. Its `qkv` is that of `qkv_layer`, if one is given.
  Outputs Forward(const Pass& pass, const at::Tensor& rows, std::optional<int> qkv_layer) {
    const int64_t count = rows.defined() ? rows.size(0) : pass.rows();
    Outputs outputs{.states = pass.New(count, config_.hidden_size()),
                    .features = pass.New(count, config_.embedding_size())};
    QkvCopy copy;
    if (qkv_layer) {
      outputs.qkv = pass.New(pass.rows(), 3 * int64_t{config_.hidden_size()});
      copy = {.block = ((*qkv_layer + 1) * config_.inner_group_num()) - 1, .qkv = outputs.qkv};
    }
    Pass frozen = pass.WithoutTraining();
    outputs.states.copy_(encoder_.Forward(frozen, rows, copy));
    outputs.features.copy_(head_.Features(frozen, outputs.states));
    return outputs;
  }

  // Projects `features`, [rows, embedding], to the teacher's logits, [rows, vocabulary].
  at::Tensor Logits(const Pass& pass, const at::Tensor& features) const {
    return head_.Logits(pass, features);
  }

 private:
  const ModelConfig& config_;
  Encoder encoder_;
  MlmHead head_;
};

// A weighted sum of four losses: the masked-LM loss, T² KL(teacher ‖ student) at temperature T,
// 1 − cosine between the two models' last hidden states, and the relation loss between the
// student's last layer and one of the teacher's. Both models see the same masked input.
//
// Training skips any of the last three whose weight is 0, and without them does not run the
// teacher. Scoring reports the KL and cosine losses whatever their weights. The cosine needs equal
// hidden sizes or a projection.
class Distillation final : public MaskedLm {
 public:
  // Both models must outlive this object.
  Distillation(const Model& student, const Model& teacher, DistillConfig config, TokenId mask,
               const std::vector<float>& unigram_losses);

  void Count(const Batch& batch, bool training, std::span<uint64_t> counts) const override;

 private:
  enum ExtraMetric : uint8_t { kKlLoss = kFirstSubclassMetric, kCosineLoss, kRelationLoss };

  // The token rows that the losses read. Padding rows have no label and are not counted.
  struct Rows {
    bool all = false;  // Whether these are all of the batch's rows, or only its masked targets.
    std::vector<int32_t> labels;   // The original token at a masked target, and otherwise kNoLabel.
    std::vector<int32_t> counted;  // 1 in the rows where the KL and cosine losses apply.
  };

  // Returns whether `loss` is computed, in training or else in scoring.
  bool Uses(ExtraMetric loss, bool training) const;
  Rows ChooseRows(const Batch& batch, bool training) const;

  // Returns the batch's row for each of `rows`, as LossContext::Record takes them.
  static std::vector<int32_t> TokenRows(const Batch& batch, const Rows& rows);

  void ComputeLosses(LossContext& context) override;

  // AddLogitLosses records the masked-LM and KL losses, and overwrites `grad_states`. AddCosineLoss
  // records the cosine loss, and adds to `grad_states`.
  //   states            [rows, hidden]             the student's last hidden states
  //   teacher_features  [rows, teacher embedding]
  //   teacher_states    [rows, teacher hidden]
  //   grad_states       [rows, hidden]             dL/dstates, undefined when scoring
  void AddLogitLosses(const LossContext& context, const Rows& rows, const at::Tensor& states,
                      const at::Tensor& teacher_features, const at::Tensor& grad_states) const;
  void AddCosineLoss(const LossContext& context, const Rows& rows, const at::Tensor& states,
                     const at::Tensor& teacher_states, const at::Tensor& grad_states) const;

  // Records the relation loss. In training, returns its gradient for the encoder's last_qkv().
  at::Tensor RecordRelationLoss(const LossContext& context, const at::Tensor& teacher_qkv) const;

  DistillConfig config_;
  Teacher teacher_;
  std::optional<Linear> bridge_;  // Projects from the student's hidden size to the teacher's.
  bool states_comparable_;
};

}  // namespace drover
