#include "trainer/model/encoder.h"

#include "device/trace_range.h"

namespace drover {

Encoder::Encoder(const Model& model) : embeddings_(model) {
  for (const BlockUse& use : BlockSchedule(model.config)) blocks_.emplace_back(model, use);
}

at::Tensor Encoder::Forward(Pass& pass, const at::Tensor& rows) {
  const TraceRange span("forward");
  at::Tensor hidden = embeddings_.Forward(pass);
  for (Block& block : std::span(blocks_).first(blocks_.size() - 1)) {
    if (pass.training() && !pass.how().recompute) {
      hidden = block.Forward(pass, hidden);
      continue;
    }
    const at::Tensor output = pass.training() ? pass.New(hidden.size(0), hidden.size(1)) : hidden;
    block.ForwardInto(pass, hidden, output);
    hidden = output;
  }
  return blocks_.back().Forward(pass, hidden, rows);
}

void Encoder::Backward(const Pass& pass, at::Tensor gradient) {
  const TraceRange span("backward");
  const PassOptions& how = pass.how();
  int stage = 0;
  const auto finish_stage = [&] {
    if (how.order != nullptr) how.on_stage(stage++);
  };

  finish_stage();  // The heads.
  WeightGradientQueue products(pass);
  for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
    if (how.recompute && block != blocks_.rbegin()) {
      const auto temporaries = pass.Temporaries();
      block->Recompute(pass);
      block->Backward(pass, gradient, products);
    } else {
      gradient = block->Backward(pass, gradient, products);
    }
    finish_stage();
  }
  embeddings_.Backward(pass, gradient);
  finish_stage();

  if (how.order == nullptr) return;
  for (const GradientOrder::Part& part : how.order->parts()) {
    if (!part.deferred) continue;
    const TraceRange deferred("deferred weight gradients");
    products.CatchUp(part);
    finish_stage();
  }
}

}  // namespace drover
