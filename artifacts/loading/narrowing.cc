#include "artifacts/loading/narrowing.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "artifacts/families/family.h"

namespace drover {
namespace {

using Importances = std::vector<double>;

// Calls visit(row, column, value) for each element of `matrix`, in order.
template <typename Visit>
void ForEachElement(const StoredTensor& matrix, const Visit& visit) {
  std::vector<float> values(matrix.shape[1]);
  for (int64_t row = 0; row < matrix.shape[0]; ++row) {
    matrix.ReadFloats(row * std::ssize(values), values);
    for (size_t column = 0; column < values.size(); ++column)
      visit(row, column, double{values[column]});
  }
}

// Returns the norm of each row of `matrix` if `axis` is 0, and of each column if it is 1.
Importances Norms(const StoredTensor& matrix, int axis) {
  Importances norms(matrix.shape[axis]);
  ForEachElement(matrix, [&](size_t row, size_t column, double x) {
    norms[axis == 0 ? row : column] += x * x;
  });
  for (double& norm : norms) norm = std::sqrt(norm);
  return norms;
}

Importances ColumnVariances(const StoredTensor& matrix) {
  const auto rows = static_cast<double>(matrix.shape[0]);
  Importances means(matrix.shape[1]);
  Importances variances(means.size());
  ForEachElement(matrix, [&](size_t /*row*/, size_t column, double x) {
    means[column] += x / rows;
    variances[column] += x * x / rows;
  });
  for (size_t i = 0; i < means.size(); ++i) variances[i] -= means[i] * means[i];
  return variances;
}

Importances Times(Importances a, const Importances& b) {
  std::ranges::transform(a, b, a.begin(), std::multiplies());
  return a;
}

std::vector<int64_t> AllIndices(int64_t count) {
  std::vector<int64_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

// Returns the indices of the `count` largest `importances`, in ascending order.
std::vector<int64_t> Largest(std::span<const double> importances, size_t count) {
  std::vector<int64_t> indices = AllIndices(std::ssize(importances));
  std::ranges::stable_sort(indices, [&](int64_t a, int64_t b) {
    return std::strong_order(importances[a], importances[b]) > 0;  // Also if one is NaN.
  });
  indices.resize(std::min(count, indices.size()));
  std::ranges::sort(indices);
  return indices;
}

// Returns the given rows and columns of a matrix, or of a vector as one row. An empty list is all.
StoredTensor Select(const StoredTensor& tensor, std::vector<int64_t> rows,
                    std::vector<int64_t> columns) {
  const bool is_matrix = tensor.shape.size() == 2;
  if (rows.empty()) rows = AllIndices(is_matrix ? tensor.shape[0] : 1);
  if (columns.empty()) columns = AllIndices(tensor.shape.back());
  std::vector<int64_t> shape = {std::ssize(columns)};
  if (is_matrix) shape.insert(shape.begin(), std::ssize(rows));
  if (shape == tensor.shape) return tensor;

  const auto kept = std::make_shared<std::vector<float>>();
  kept->reserve(rows.size() * columns.size());
  std::vector<float> values(tensor.shape.back());
  for (const int64_t row : rows) {
    tensor.ReadFloats(row * std::ssize(values), values);
    for (const int64_t column : columns) kept->push_back(values[column]);
  }
  return {.dtype = "F32",
          .shape = shape,
          .bytes = {reinterpret_cast<const char*>(kept->data()), kept->size() * sizeof(float)},
          .owner = kept};
}

}  // namespace

Narrowing::Narrowing(const ModelConfig& student, const ModelConfig& teacher,
                     const StoredTensors& weights)
    : student_(student), teacher_(teacher), weights_(weights) {
  if (student.embedding_size() >= teacher.embedding_size() &&
      student.hidden_size() >= teacher.hidden_size())
    return;
  const Importances variances = ColumnVariances(weights.at("embeddings.word.weight"));
  embedding_channels_ = Largest(variances, student.embedding_size());
  hidden_channels_ = Largest(FamilyOf(teacher).factorized_embeddings
                                 ? Norms(weights.at("embeddings.projection.weight"), 0)
                                 : variances,
                             student.hidden_size());
}

Narrowing::Indices Narrowing::KeptHeadDimensions(const std::string& prefix, bool of_values) const {
  if (student_.hidden_size() == teacher_.hidden_size()) return {};
  const auto norms = [&](const char* layer, int axis) {
    return Norms(weights_.at(prefix + layer + ".weight"), axis);
  };
  const int64_t head_size = teacher_.hidden_size() / teacher_.num_attention_heads();
  const Importances values = Times(norms("value", 0), norms("output", 1));
  Importances heads(teacher_.num_attention_heads());
  for (size_t i = 0; i < values.size(); ++i) heads[i / head_size] += values[i];

  const Importances dimensions = of_values ? values : Times(norms("query", 0), norms("key", 0));
  Indices kept;
  for (const int64_t head : Largest(heads, student_.num_attention_heads())) {
    for (const int64_t i : Largest(std::span(dimensions).subspan(head * head_size, head_size),
                                   student_.hidden_size() / student_.num_attention_heads())) {
      kept.push_back((head * head_size) + i);
    }
  }
  return kept;
}

Narrowing::Indices Narrowing::KeptUnits(const std::string& prefix) const {
  if (student_.intermediate_size() == teacher_.intermediate_size()) return {};
  return Largest(Times(Norms(weights_.at(prefix + "input.weight"), 0),
                       Norms(weights_.at(prefix + "output.weight"), 1)),
                 student_.intermediate_size());
}

Narrowing::Kept Narrowing::KeptOf(const std::string& module) const {
  if (module == "mlm.output") return {};
  if (module == "task.output") return {.inputs = hidden_channels_};
  if (module == "pair.pooler") return {hidden_channels_, hidden_channels_};
  if (module == "mlm.transform") return {embedding_channels_, hidden_channels_};
  if (module == "embeddings.projection") return {hidden_channels_, embedding_channels_};
  if (module == "embeddings.norm" || module == "mlm.norm") return {.outputs = embedding_channels_};
  if (module.starts_with("embeddings.")) return {.inputs = embedding_channels_};
  if (module.ends_with(".norm")) return {.outputs = hidden_channels_};

  const std::string prefix = module.substr(0, module.rfind('.') + 1);
  const bool is_output = module.ends_with(".output");
  const Indices inner = module.starts_with("ffn.")
                            ? KeptUnits(prefix)
                            : KeptHeadDimensions(prefix, is_output || module.ends_with(".value"));
  return is_output ? Kept{hidden_channels_, inner} : Kept{inner, hidden_channels_};
}

StoredTensor Narrowing::Keep(const std::string& name) const {
  const StoredTensor& tensor = weights_.at(name);
  const auto [outputs, inputs] = KeptOf(name.substr(0, name.rfind('.')));
  return tensor.shape.size() == 2 ? Select(tensor, outputs, inputs) : Select(tensor, {}, outputs);
}

}  // namespace drover
