#include "dataloader/task/items.h"

#include "common/manifest_io.h"

namespace drover {
namespace {

constexpr int kFormatVersion = 1;

}  // namespace

std::string StoredItems(LabelledItems items) {
  items.set_format_version(kFormatVersion);
  return ToJson(items);
}

absl::StatusOr<LabelledItems> LoadItems(const Path& path) {
  ASSIGN_OR_RETURN(LabelledItems items, ReadManifest<LabelledItems>(path, kFormatVersion));
  if (items.items().empty() || !Task_IsValid(items.task())) {
    return Damaged("%s is damaged: it has no items of a known task", path.string());
  }
  return items;
}

}  // namespace drover
