#pragma once

#include "trainer/model/encoder.h"
#include "trainer/model/heads.h"

namespace drover {

// A frozen model. It runs without dropout, and keeps no activation but what it returns.
class Teacher {
 public:
  // `model` must outlive this object.
  explicit Teacher(const Model& model) : config_(model.config), encoder_(model), head_(model) {}

  struct Reading {
    at::Tensor states;    // The last hidden ones.
    at::Tensor features;  // What Logits takes.
  };

  // Of the pass's batch, at `rows` as Encoder::Forward takes them.
  Reading Read(const Pass& pass, const at::Tensor& rows) {
    const int64_t count = rows.defined() ? rows.size(0) : pass.rows();
    Reading reading{.states = pass.New(count, config_.hidden_size()),
                    .features = pass.New(count, config_.embedding_size())};
    Pass frozen = pass.WithoutTraining();
    reading.states.copy_(encoder_.Forward(frozen, rows));
    reading.features.copy_(head_.Features(frozen, reading.states));
    return reading;
  }

  at::Tensor Logits(const Pass& pass, const at::Tensor& features) const {
    return head_.Logits(pass, features);
  }

 private:
  const ModelConfig& config_;
  Encoder encoder_;
  MlmHead head_;
};

}  // namespace drover
