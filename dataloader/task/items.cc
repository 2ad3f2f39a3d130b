#include "dataloader/task/items.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/console.h"
#include "common/manifest_io.h"
#include "common/random.h"

namespace drover {
namespace {

constexpr int kFormatVersion = 2;
constexpr int kMaxDevItems = 1'000'000;
constexpr size_t kMaxDevBytes = 100'000'000;

// Appends items to a LabelledItems, storing a passage once for consecutive questions on it.
class ItemCollector {
 public:
  explicit ItemCollector(LabelledItems& items) : items_(items) {}

  absl::Status Add(const Item& item) {
    const bool repeats = !item.second_texts().empty() && last_with_texts_ != nullptr &&
                         std::ranges::equal(item.second_texts(), last_with_texts_->second_texts());
    Item compact = item;
    if (repeats) compact.clear_second_texts();
    compact.set_repeats_second_texts(repeats);
    // Copy instead of moving: a cleared protobuf field keeps its memory, and a copy drops it.
    const Item& held = *items_.add_items() = compact;
    if (!repeats) last_with_texts_ = &held;
    bytes_ += held.ByteSizeLong();
    if (items_.items_size() <= kMaxDevItems && bytes_ <= kMaxDevBytes) return absl::OkStatus();
    return BadInput(
        "%s: the set to score passes %s examples or %s here, which is the limit. Give a part of "
        "it, or score a sample with `drover eval --examples`.",
        item.where(), WithCommas(kMaxDevItems), HumanBytes(kMaxDevBytes));
  }

 private:
  LabelledItems& items_;
  const Item* last_with_texts_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace

absl::StatusOr<LabelledItems> CollectItems(const ItemStream& stream, int64_t sample) {
  int64_t unseen = 0;
  std::set<std::string> labels;
  if (sample > 0) {
    RETURN_IF_ERROR(stream.for_each([&](const Item& item) {
      ++unseen;
      if (!item.label().empty()) labels.insert(item.label());
      labels.insert(item.labels().begin(), item.labels().end());
      return absl::OkStatus();
    }));
  }
  LabelledItems items;
  items.set_task(stream.task);
  items.mutable_files()->Assign(stream.files.begin(), stream.files.end());
  items.mutable_declared_classes()->Assign(stream.declared_classes.begin(),
                                           stream.declared_classes.end());
  items.mutable_other_labels()->Assign(labels.begin(), labels.end());
  ItemCollector collector(items);
  Random random(Key(RngPurpose::kSampling));
  RETURN_IF_ERROR(stream.for_each([&](const Item& item) {
    // Selection sampling (Knuth's Algorithm S): an item is kept with the probability
    // (items still wanted) / (items not yet seen).
    const bool chosen = sample == 0 || random.Below(unseen--) < sample - items.items_size();
    return chosen ? collector.Add(item) : absl::OkStatus();
  }));
  return items;
}

ItemStream StreamOf(const LabelledItems& items) {
  const auto for_each = [&items](const ItemSink& sink) -> absl::Status {
    const Item* last_with_texts = &items.items(0);
    for (const Item& held : items.items()) {
      if (!held.repeats_second_texts()) last_with_texts = &held;
      Item item = held;
      *item.mutable_second_texts() = last_with_texts->second_texts();
      item.clear_repeats_second_texts();
      RETURN_IF_ERROR(sink(item));
    }
    return absl::OkStatus();
  };
  return {.task = items.task(),
          .files = {items.files().begin(), items.files().end()},
          .for_each = for_each,
          .declared_classes = {items.declared_classes().begin(), items.declared_classes().end()},
          .other_labels = {items.other_labels().begin(), items.other_labels().end()}};
}

std::string ContentChecksum(const LabelledItems& items) {
  Checksum checksum;
  checksum.Update(absl::StrCat(items.task(), " ", items.positive_class()));
  const ItemSink add = [&](Item item) {
    item.clear_where();
    item.clear_file();
    checksum.Update(item.SerializeAsString());
    return absl::OkStatus();
  };
  StreamOf(items).for_each(add).IgnoreError();
  return checksum.Hex();
}

std::string SerializeItems(LabelledItems items) {
  items.set_format_version(kFormatVersion);
  return ManifestText(items);
}

absl::StatusOr<LabelledItems> LoadItems(const Path& path) {
  ASSIGN_OR_RETURN(LabelledItems items, ReadManifest<LabelledItems>(path, kFormatVersion));
  if (items.items().empty() || !Task_IsValid(items.task())) {
    return Damaged("%s is damaged: it has no items of a known task", path.string());
  }
  return items;
}

}  // namespace drover
