#include "trainer/model/encoder.h"

#include <map>
#include <utility>

#include "artifacts/block_spec.h"
#include "device/trace_range.h"
#include "trainer/kernels/rotary.h"
#include "trainer/model/post_norm_block.h"
#include "trainer/model/pre_norm_block.h"

namespace drover {

Encoder::Encoder(const Model& model) : model_(model), embeddings_(model) {
  const ModelConfig& config = model.config;
  std::map<double, at::Tensor> rotary_tables;  // Keyed by their base.
  const auto rotary_table = [&](int layer) {
    const double theta =
        AttentionRadius(config, layer) > 0 ? config.local_rope_theta() : config.global_rope_theta();
    at::Tensor& table = rotary_tables[theta];
    if (!table.defined()) {
      table = RotaryTable(MaxLength(config), config.hidden_size() / config.num_attention_heads(),
                          theta, model.compute.device);
    }
    return table;
  };
  for (int i = 0; i < BlockCount(config); ++i) {
    const BlockSpec spec = SpecOfBlock(config, i);
    switch (spec.type) {
      case BlockType::kPostNorm:
        blocks_.push_back(std::make_unique<PostNormBlock>(model, spec.use));
        break;
      case BlockType::kPreNorm:
        blocks_.push_back(std::make_unique<PreNormBlock>(model, i, rotary_table(i)));
        break;
    }
  }
  if (FamilyOf(config).block == BlockType::kPreNorm) final_norm_ = model.GetNorm("encoder.norm");
}

at::Tensor Encoder::Forward(Pass& pass, const at::Tensor& rows, const QkvCopy& copy) {
  const TraceRange trace("forward");
  at::Tensor hidden = embeddings_.Forward(pass);
  const auto last = static_cast<int>(active_blocks().size()) - 1;
  for (int i = 0; i < last; ++i) {
    const auto& block = blocks_[i];
    if (i == copy.block) {
      const auto temporaries = pass.Temporaries();
      hidden.copy_(block->Forward(pass, hidden, /*output_rows=*/{}));
      copy.qkv.copy_(block->qkv());
      continue;
    }
    if (pass.training() && !pass.options().recompute) {
      hidden = block->Forward(pass, hidden, /*output_rows=*/{});
      continue;
    }
    // Recomputation needs every block's input, whereas inference can overwrite it.
    const at::Tensor output = pass.training() ? pass.NewLike(hidden, pass.rows()) : hidden;
    block->ForwardInto(pass, hidden, output);
    hidden = output;
  }
  hidden = blocks_[last]->Forward(pass, hidden, rows);
  if (copy.block == last) copy.qkv.copy_(last_qkv());
  if (!final_norm_) return hidden;
  at::Tensor normed = pass.New(hidden.size(0), hidden.size(1));
  final_norm_state_ = AddNormForward(pass.compute(), *final_norm_, hidden, /*residual=*/{}, normed);
  return normed;
}

void Encoder::Backward(const Pass& pass, at::Tensor gradient, at::Tensor qkv_loss_grad) {
  const TraceRange trace("backward");
  const PassOptions& options = pass.options();
  int stage = 0;
  const auto finish_stage = [&] {
    if (options.order != nullptr) options.on_stage(stage++);
  };

  finish_stage();  // The caller has already run the heads' backward passes.
  if (final_norm_) {
    gradient = pass.NewFloats(gradient.sizes()).copy_(gradient);
    NormBackward(pass.compute(), *final_norm_, final_norm_state_, gradient);
  }
  WeightGradientQueue queue(pass);
  const auto blocks = active_blocks();
  for (size_t idle = blocks.size(); idle < blocks_.size(); ++idle) finish_stage();
  for (auto block = blocks.rbegin(); block != blocks.rend(); ++block) {
    if (options.recompute && block != blocks.rbegin()) {
      const auto temporaries = pass.Temporaries();
      (*block)->Recompute(pass);
      (*block)->Backward(pass, gradient, /*qkv_loss_grad=*/{}, queue);
    } else {
      gradient = (*block)->Backward(pass, gradient, std::exchange(qkv_loss_grad, {}), queue);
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
