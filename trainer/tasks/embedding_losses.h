// The losses that compare all the embeddings of a step with each other. Both work on cosines times
// 20, as those of sentence-transformers do, and give the same bits on any number of threads.
#pragma once

#include <span>

#include "device/compute.h"

namespace drover {

// A loss over the examples of a step. All tensors are fp32.
struct EmbeddingLoss {
  at::Tensor values;  // [examples], whose mean is the loss.
  at::Tensor
      correct;  // [examples]: 1 where the anchor is nearest to its positive. May be undefined.
  at::Tensor gradient;  // Of the loss with respect to the embeddings, in their shape.
};

// The cross entropy of finding each anchor's positive among all positives and negatives (InfoNCE).
//   embeddings  [examples, texts, width]: an anchor, its positive and perhaps a negative
EmbeddingLoss InBatchNegativesLoss(const Compute& compute, const at::Tensor& embeddings);

// CoSENT: log(1 + the sum of exp(s_i - s_j) over all pairs i and j of which i has the lower score),
// where s is a pair's scaled cosine. It needs only the scores' order, so they may have any scale.
//   embeddings  [examples, 2, width]
EmbeddingLoss CoSentLoss(const at::Tensor& embeddings, std::span<const float> scores);

// Returns a b^T for fp32 matrices [m, width] and [n, width].
at::Tensor DotProducts(Compute compute, const at::Tensor& a, const at::Tensor& b);

}  // namespace drover
