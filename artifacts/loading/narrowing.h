// Cuts a teacher's tensors down to the widths of a narrower student.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "artifacts/checkpoint/stored_tensor.h"
#include "common/job/job.pb.h"

namespace drover {

// Chooses which of a teacher's channels, heads and feed-forward units a student keeps. Importance
// is judged by the weights alone, in a fixed order of operations, so that every rank chooses the
// same.
//
//   A channel of the embeddings     the variance of its column of the word embeddings
//   A hidden channel                the same; in ALBERT, the norm of its row of the projection
//   A feed-forward unit             its input weights' norm times its output weights'
//   A dimension of a head's values  the same, for the value and the output layer
//   One of its queries and keys     the norm of the query's weights times the key's
//   A head                          the sum over the dimensions of its values
class Narrowing {
 public:
  // All three must outlive this object. `weights` has every tensor of `teacher`.
  Narrowing(const ModelConfig& student, const ModelConfig& teacher, const StoredTensors& weights);

  // Returns the part of the teacher's tensor `name` that the student keeps, which may be all of it.
  // What is kept stays in its order.
  StoredTensor Keep(const std::string& name) const;

 private:
  using Indices = std::vector<int64_t>;

  // Which of a module's outputs and inputs are kept. An empty list stands for all.
  struct Kept {
    Indices outputs, inputs;
  };

  Kept KeptOf(const std::string& module) const;

  // These take a prefix such as "attention.3.".
  Indices KeptHeadDimensions(const std::string& prefix, bool of_values) const;
  Indices KeptUnits(const std::string& prefix) const;

  const ModelConfig& student_;
  const ModelConfig& teacher_;
  const StoredTensors& weights_;
  Indices embedding_channels_, hidden_channels_;
};

}  // namespace drover
