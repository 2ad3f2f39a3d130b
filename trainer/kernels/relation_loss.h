// The self-attention relation loss of MiniLM v2 (Wang et al., 2021).
//
// A block's queries are split into relation heads, which need not be its attention heads. A head's
// relations are softmax(Q Q^T / sqrt(head size)) within each sequence, and likewise for the keys
// and the values. Their shape does not depend on the model's width.
#pragma once

#include <cstdint>
#include <span>

#include "device/compute.h"

namespace drover {

// The arguments of RelationDivergence.
struct RelationLoss {
  int64_t heads = 0;  // Relation heads, which must divide both models' widths.
  // Sequence i is rows [offsets[i], offsets[i + 1]). Rows after the last sequence do not count.
  std::span<const int32_t> offsets;
  at::Tensor device_offsets;  // int32, on the device. It begins with `offsets`.
  // [rows, 3 * that model's width] in the compute dtype: the queries, then keys, then values.
  at::Tensor student, teacher;
  // If `gradient` is defined, it has the shape of `student`, and is overwritten with the gradient
  // of `scale` times the sum of the rows' losses.
  double scale = 0;
  at::Tensor gradient;
};

// Returns each row's loss, fp32 [rows]: KL(teacher ‖ student) of its relations, averaged over the
// heads, and summed over queries, keys and values. On a GPU this runs the reference backend.
at::Tensor RelationDivergence(const Compute& compute, const RelationLoss& loss);

}  // namespace drover
