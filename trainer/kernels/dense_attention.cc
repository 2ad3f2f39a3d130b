#include "trainer/kernels/dense_attention.h"

#include <cmath>

namespace drover {
namespace {

at::Tensor Floats(const at::Tensor& x) { return x.to(at::kFloat); }

double Scale(const DenseAttention& attention) { return 1 / std::sqrt(attention.query.size(-1)); }

at::Tensor Probabilities(const DenseAttention& attention) {
  const at::Tensor scores = Floats(attention.query).matmul(Floats(attention.key).mT());
  return scores.mul(Scale(attention)).softmax(-1);
}

}  // namespace

at::Tensor DenseAttention::Forward() const {
  return Floats(Probabilities(*this).mul(factors).to(rounding)).matmul(Floats(value));
}

std::array<at::Tensor, 3> DenseAttention::Backward(const at::Tensor& dcontext) const {
  const at::Tensor p = Probabilities(*this);
  const at::Tensor dout = Floats(dcontext);
  const at::Tensor dp = dout.matmul(Floats(value).mT()).mul(factors);
  const at::Tensor dscores =
      Floats(p.mul(dp.sub(p.mul(dp).sum(-1, true))).mul(Scale(*this)).to(rounding));
  return {dscores.matmul(Floats(key)), dscores.mT().matmul(Floats(query)),
          Floats(p.mul(factors).to(rounding)).mT().matmul(dout)};
}

}  // namespace drover
