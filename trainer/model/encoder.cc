#include "trainer/model/encoder.h"

#include "artifacts/block_spec.h"
#include "device/trace_range.h"
#include "trainer/model/post_norm_block.h"

namespace drover {

Encoder::Encoder(const Model& model) : embeddings_(model) {
  for (int i = 0; i < BlockCount(model.config); ++i) {
    const BlockSpec spec = SpecOfBlock(model.config, i);
    switch (spec.type) {
      case BlockType::kPostNorm:
        blocks_.push_back(std::make_unique<PostNormBlock>(model, spec.use));
        break;
    }
  }
}

at::Tensor Encoder::Forward(Pass& pass, const at::Tensor& rows) {
  const TraceRange trace("forward");
  at::Tensor hidden = embeddings_.Forward(pass);
  for (const auto& block : std::span(blocks_).first(blocks_.size() - 1)) {
    if (pass.training() && !pass.options().recompute) {
      hidden = block->Forward(pass, hidden, /*output_rows=*/{});
      continue;
    }
    // Recomputation needs every block's input, whereas inference can overwrite it.
    const at::Tensor output = pass.training() ? pass.New(hidden.size(0), hidden.size(1)) : hidden;
    block->ForwardInto(pass, hidden, output);
    hidden = output;
  }
  return blocks_.back()->Forward(pass, hidden, rows);
}

void Encoder::Backward(const Pass& pass, at::Tensor gradient) {
  const TraceRange trace("backward");
  const PassOptions& options = pass.options();
  int stage = 0;
  const auto finish_stage = [&] {
    if (options.order != nullptr) options.on_stage(stage++);
  };

  finish_stage();  // The caller has already run the heads' backward passes.
  WeightGradientQueue queue(pass);
  for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
    if (options.recompute && block != blocks_.rbegin()) {
      const auto temporaries = pass.Temporaries();
      (*block)->Recompute(pass);
      (*block)->Backward(pass, gradient, queue);
    } else {
      gradient = (*block)->Backward(pass, gradient, queue);
    }
    finish_stage();
  }
  embeddings_.Backward(pass, gradient);
  finish_stage();

  if (options.order == nullptr) return;
  for (const GradientOrder::Part& part : options.order->parts()) {
    if (!part.deferred) continue;
    const TraceRange deferred("deferred weight gradients");
    queue.RunDeferred(part);
    finish_stage();
  }
}

}  // namespace drover
