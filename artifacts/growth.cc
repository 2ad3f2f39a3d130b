#include "artifacts/growth.h"

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "artifacts/block_spec.h"
#include "artifacts/tensor_layout.h"

namespace drover {

std::vector<TensorCopy> StackingCopies(const ModelConfig& model, int layers, int new_layers) {
  std::map<std::string, TensorSpec> tensors;
  for (const TensorSpec& tensor : ModelTensors(model)) tensors[tensor.name] = tensor;
  const int blocks = layers * model.inner_group_num();
  std::vector<TensorCopy> copies;
  for (int i = blocks; i < new_layers * model.inner_group_num(); ++i) {
    const BlockSpec block = SpecOfBlock(model, i);
    const BlockUse source = SpecOfBlock(model, i % blocks).use;
    for (const TensorList::Entry& entry : block.tensors.entries()) {
      const std::string& name = entry.tensor.name;
      const std::string_view rest =
          std::string_view(name).substr(name.find('.', name.find('.') + 1));
      const auto from = tensors.find(name.starts_with("ffn.")
                                         ? absl::StrCat("ffn.", source.ffn, rest)
                                         : absl::StrCat("attention.", source.attention, rest));
      // ModernBERT's first layer has no attention norm, so its copies keep their new one.
      if (from != tensors.end() && from->first != name)
        copies.push_back({from->second, tensors.at(name)});
    }
  }
  return copies;
}

}  // namespace drover
