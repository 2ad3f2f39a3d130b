#include "trainer/model/embedding_head.h"

#include <ATen/ops/_segment_reduce_backward.h>
#include <ATen/ops/segment_reduce.h>
#include <ATen/ops/tanh_backward.h>

#include "common/ranges.h"

namespace drover {
namespace {

// Returns the length of each row, [rows, 1], but not less than PyTorch's normalize allows.
at::Tensor RowLengths(const at::Tensor& x) {
  return x.square().sum(1, /*keepdim=*/true).sqrt_().clamp_min_(1e-12);
}

const char* ReductionOf(EmbeddingPooling pooling) {
  return pooling == EMBEDDING_POOLING_MAX ? "max" : "mean";
}

// Returns the offsets of the batch's sequences, without the filler.
at::Tensor RealOffsets(const Pass& pass) {
  return pass.offsets().narrow(0, 0, std::ssize(pass.batch().labels) + 1);
}

}  // namespace

at::Tensor UnitRows(const at::Tensor& x) { return x.div(RowLengths(x)); }

at::Tensor UnitRowsBackward(const at::Tensor& x, const at::Tensor& grad) {
  const at::Tensor unit = UnitRows(x);
  return grad.sub(unit.mul(unit.mul(grad).sum(1, /*keepdim=*/true))).div_(RowLengths(x));
}

Embedder::Embedder(const Model& model)
    : config_(model.config.sentence_embedding()), encoder_(model) {
  if (config_.projection_size() > 0) projection_ = model.GetLinear("task.output");
}

at::Tensor Embedder::Pool(Pass& pass) {
  const Batch& batch = pass.batch();
  const int64_t sequences = std::ssize(batch.labels);
  if (config_.pooling() == EMBEDDING_POOLING_CLS) {
    first_rows_.assign(batch.offsets.begin(), batch.offsets.begin() + sequences);
    first_rows_.resize(RoundUp(sequences, Batch::kRowMultiple));
    return encoder_.Forward(pass, pass.Upload(first_rows_))
        .narrow(0, 0, sequences)
        .to(at::kFloat, /*non_blocking=*/false, /*copy=*/true);
  }
  states_ = encoder_.Forward(pass, /*rows=*/{}).narrow(0, 0, batch.real_rows()).to(at::kFloat);
  return at::segment_reduce(states_, ReductionOf(config_.pooling()), /*lengths=*/{}, /*indices=*/{},
                            RealOffsets(pass), /*axis=*/0, /*unsafe=*/true);
}

at::Tensor Embedder::PoolBackward(const Pass& pass, const at::Tensor& grad) const {
  const bool is_first = config_.pooling() == EMBEDDING_POOLING_CLS;
  const at::Tensor real = is_first
                              ? grad
                              : at::_segment_reduce_backward(grad.contiguous(), pooled_, states_,
                                                             ReductionOf(config_.pooling()),
                                                             /*lengths=*/{}, RealOffsets(pass));
  at::Tensor padded = pass.New(is_first ? std::ssize(first_rows_) : pass.rows(), grad.size(1));
  padded.zero_().narrow(0, 0, real.size(0)).copy_(real);
  return padded;
}

at::Tensor Embedder::Forward(Pass& pass) {
  projected_ = pooled_ = Pool(pass);
  if (projection_) {
    projected_ = pooled_.new_empty({pooled_.size(0), config_.projection_size()});
    LinearForward(pass.compute(), *projection_, pooled_.to(pass.compute().dtype), projected_);
    if (config_.projection_tanh()) projected_.tanh_();
  }
  return config_.normalize() ? UnitRows(projected_) : projected_;
}

void Embedder::Backward(const Pass& pass, at::Tensor grad) {
  if (config_.normalize()) grad = UnitRowsBackward(projected_, grad);
  if (projection_) {
    const Compute& compute = pass.compute();
    if (config_.projection_tanh()) grad = at::tanh_backward(grad, projected_);
    const at::Tensor grad_y = grad.to(compute.dtype).contiguous();
    AddWeightGradients(compute, *projection_, pooled_.to(compute.dtype), grad_y);
    const at::Tensor grad_x = pass.New(pooled_.size(0), pooled_.size(1));
    SetInputGradient(compute, *projection_, grad_y, grad_x);
    grad = grad_x.to(at::kFloat);
  }
  encoder_.Backward(pass, PoolBackward(pass, grad));
}

}  // namespace drover
