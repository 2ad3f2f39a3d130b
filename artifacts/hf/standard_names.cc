#include "artifacts/hf/standard_names.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace drover {
namespace {

// The name parts that DataParallel, torch.compile, Lightning, FSDP, activation checkpointing and
// Opacus add. Each can wrap the whole model or any module in it.
constexpr auto kWrappers = std::to_array<std::string_view>(
    {"module", "_orig_mod", "_forward_module", "_fsdp_wrapped_module", "_checkpoint_wrapped_module",
     "_module"});

std::string StandardName(const std::string& stored, const HfFormat& format) {
  std::vector<std::string_view> parts = absl::StrSplit(stored, '.');
  std::erase_if(parts,
                [](std::string_view part) { return std::ranges::count(kWrappers, part) > 0; });
  std::string name = absl::StrJoin(parts, ".");
  absl::StrReplaceAll(
      {{"LayerNorm.gamma", "LayerNorm.weight"}, {"LayerNorm.beta", "LayerNorm.bias"}}, &name);
  absl::StrReplaceAll(format.other_spellings, &name);
  return name;
}

// Returns the start that all of the `names` have if the model was saved as an attribute of another
// module, such as "student." or "model.", or else "". Unless the family's own prefix follows it,
// only "model." counts, because any other word may name a family that computes differently.
std::string AttributePrefix(const std::map<std::string, std::string>& names,
                            const HfFormat& format) {
  for (const auto& [name, stored] : names) {
    const size_t dot = name.find(std::string(".").append(format.base_prefix));
    if (dot == std::string::npos) continue;
    return name.substr(0, dot + 1);
  }
  return "model.";
}

}  // namespace

absl::StatusOr<StoredTensors> WithStandardNames(const StoredTensors& tensors,
                                                const HfFormat& format) {
  std::map<std::string, std::string> stored_names;  // Keyed by the standard names.
  for (const auto& [stored, tensor] : tensors) {
    const auto [entry, is_new] = stored_names.emplace(StandardName(stored, format), stored);
    if (is_new) continue;
    return BadInput("%s and %s are two names for one tensor. Remove one.", entry->second, stored);
  }
  std::string prefix = AttributePrefix(stored_names, format);
  const auto has_prefix = [&](const auto& entry) { return entry.first.starts_with(prefix); };
  if (!std::ranges::all_of(stored_names, has_prefix)) prefix.clear();

  StoredTensors renamed;
  for (const auto& [name, stored] : stored_names) {
    renamed[name.substr(prefix.size())] = tensors.at(stored);
  }
  return renamed;
}

}  // namespace drover
