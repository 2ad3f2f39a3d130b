#include "trainer/tasks/embedding_losses.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "trainer/kernels/linear.h"
#include "trainer/kernels/loss.h"
#include "trainer/model/embedding_head.h"

namespace drover {
namespace {

constexpr double kCosineScale = 20;
// The most similarities that are in memory at a time.
constexpr int64_t kMaxLogits = 1 << 24;

// For each example, returns the sum of `values` over those with a lower score. `order` lists the
// examples by score. If it lists them from the highest, the sums are over higher scores.
std::vector<double> SumsBefore(const std::vector<int64_t>& order, std::span<const float> scores,
                               const std::vector<double>& values) {
  std::vector<double> sums(order.size());
  double total = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    const bool is_tied = i > 0 && scores[order[i]] == scores[order[i - 1]];
    sums[order[i]] = is_tied ? sums[order[i - 1]] : total;
    total += values[order[i]];
  }
  return sums;
}

}  // namespace

at::Tensor DotProducts(Compute compute, const at::Tensor& a, const at::Tensor& b) {
  compute.dtype = at::kFloat;
  at::Tensor products = a.new_empty({a.size(0), b.size(0)});
  LinearForward(compute, {.weight = {.weight = b, .compute_weight = b}}, a, products);
  return products;
}

EmbeddingLoss InBatchNegativesLoss(const Compute& compute, const at::Tensor& embeddings) {
  const int64_t examples = embeddings.size(0);
  const int64_t others = embeddings.size(1) - 1;
  const int64_t width = embeddings.size(2);
  const at::Tensor unit = UnitRows(embeddings.flatten(0, 1)).view(embeddings.sizes());
  const at::Tensor anchors = unit.select(1, 0).mul(kCosineScale).contiguous();
  const at::Tensor candidates = unit.slice(1, 1).reshape({-1, width}).contiguous();
  const at::Tensor positives =
      at::arange(0, examples * others, others, embeddings.options().dtype(at::kInt));

  Compute in_fp32 = compute;
  in_fp32.dtype = at::kFloat;
  Compute reference = in_fp32;
  reference.reference = true;
  // The candidates act as the weight of a linear layer, whose outputs are the logits.
  const Linear layer{.weight = {.weight = candidates,
                                .compute_weight = candidates,
                                .gradient = at::zeros_like(candidates)}};
  const at::Tensor grad_anchors = at::zeros_like(anchors);
  EmbeddingLoss loss{anchors.new_empty({examples}), anchors.new_empty({examples})};
  const int64_t chunk = std::max<int64_t>(1, kMaxLogits / candidates.size(0));
  for (int64_t first = 0; first < examples; first += chunk) {
    const auto part = [&](const at::Tensor& all) { return all.slice(0, first, first + chunk); };
    const at::Tensor logits = DotProducts(compute, part(anchors), candidates);
    const at::Tensor grad_logits = at::zeros_like(logits);
    CrossEntropy(reference, logits, part(positives), {part(loss.values), part(loss.correct)},
                 1.0 / static_cast<double>(examples), grad_logits);
    SetInputGradient(in_fp32, layer, grad_logits, part(grad_anchors));
    AddWeightGradients(in_fp32, layer, part(anchors), grad_logits);
  }
  const at::Tensor grad_unit = at::cat({grad_anchors.mul(kCosineScale).unsqueeze(1),
                                        layer.weight.gradient.view({examples, others, width})},
                                       1);
  loss.gradient =
      UnitRowsBackward(embeddings.flatten(0, 1), grad_unit.flatten(0, 1)).view(embeddings.sizes());
  return loss;
}

EmbeddingLoss CoSentLoss(const at::Tensor& embeddings, std::span<const float> scores) {
  const int64_t examples = embeddings.size(0);
  const at::Tensor unit = UnitRows(embeddings.flatten(0, 1)).view(embeddings.sizes());
  const at::Tensor cosines = unit.select(1, 0).mul(unit.select(1, 1)).sum(1).cpu();
  // exp(s_i - s_j) is a product, so sorting by score gives the double sum without visiting its
  // terms.
  std::vector<double> rising(examples);
  std::vector<double> falling(examples);
  for (int64_t i = 0; i < examples; ++i) {
    rising[i] = std::exp(kCosineScale * cosines.const_data_ptr<float>()[i]);
    falling[i] = 1 / rising[i];
  }
  std::vector<int64_t> order(examples);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return scores[i]; });
  const std::vector<double> of_lower = SumsBefore(order, scores, rising);
  std::ranges::reverse(order);
  const std::vector<double> of_higher = SumsBefore(order, scores, falling);

  const double total = std::inner_product(rising.begin(), rising.end(), of_higher.begin(), 1.0);
  std::vector<float> grad_cosines(examples);
  for (int64_t i = 0; i < examples; ++i) {
    grad_cosines[i] = static_cast<float>(
        kCosineScale * ((rising[i] * of_higher[i]) - (falling[i] * of_lower[i])) / total);
  }
  // The gradient of a dot product with respect to each of its vectors is the other vector.
  const at::Tensor grad_unit =
      unit.flip(1).mul(at::tensor(grad_cosines).to(unit.device()).view({-1, 1, 1}));
  return {.values = embeddings.new_full({examples}, std::log(total)),
          .gradient = UnitRowsBackward(embeddings.flatten(0, 1), grad_unit.flatten(0, 1))
                          .view(embeddings.sizes())};
}

}  // namespace drover
