#include "dataloader/task/holdout.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/console.h"
#include "common/ranges.h"
#include "dataloader/task/label_index.h"
#include "dataloader/task/tasks.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr int64_t kItemsPerHeldOut = 10;
constexpr size_t kMaxHeldOut = 5000;

// Returns a hash that is the same in every process, and for every spelling of the text's case.
std::string SplitKey(const Item& item, Task task) {
  const bool by_passage = SpecOf(task).head == HEAD_SPAN;
  return ChecksumOf(CanonicalClassName(Trim(by_passage ? item.second_texts(0) : item.text())));
}

// Returns the items whose key is one of `keys` if `held_out`, and otherwise the others.
ItemStream Side(const ItemStream& items, const std::set<std::string>& keys, bool held_out) {
  ItemStream side = items;
  side.for_each = [items, keys, held_out](const ItemSink& sink) {
    return items.for_each([&](const Item& item) {
      return keys.contains(SplitKey(item, items.task)) == held_out ? sink(item) : absl::OkStatus();
    });
  };
  return side;
}

}  // namespace

absl::StatusOr<HeldOutItems> HoldOut(const ItemStream& items) {
  std::map<std::string, int64_t> lowest_keys;  // With the number of items that have each.
  std::map<std::string, std::string> highest_key_of_class;
  int64_t count = 0;
  RETURN_IF_ERROR(items.for_each([&](const Item& item) {
    ++count;
    const std::string key = SplitKey(item, items.task);
    const auto add_class = [&](const std::string& name) {
      std::string& highest = highest_key_of_class[name];
      highest = std::max(highest, key);
    };
    if (!item.label().empty()) add_class(item.label());
    std::ranges::for_each(item.labels(), add_class);
    ++lowest_keys[key];
    if (lowest_keys.size() > kMaxHeldOut) lowest_keys.erase(std::prev(lowest_keys.end()));
    return absl::OkStatus();
  }));
  const bool has_several_texts = lowest_keys.size() > 1;
  // Every class keeps a text to train on.
  for (const auto& [name, key] : highest_key_of_class) lowest_keys.erase(key);
  // Items with one key stay together, so a key that has too many is passed over.
  int64_t room = std::min<int64_t>(kMaxHeldOut, CeilDiv(count, kItemsPerHeldOut));
  std::set<std::string> keys;
  for (const auto& [key, copies] : lowest_keys) {
    if (copies > room) continue;
    keys.insert(key);
    room -= copies;
  }
  if (keys.empty() && !lowest_keys.empty()) {
    keys.insert(
        std::ranges::min_element(lowest_keys, {}, [](auto& entry) { return entry.second; })->first);
  }
  if (keys.empty() && has_several_texts) {
    return BadInput(
        "%s has no text to hold out, since each is the last of its class. Add more, or give --dev.",
        ShortList(items.files));
  }
  if (!has_several_texts) {
    return BadInput("%s has too few different texts to hold some out. Add more, or give --dev.",
                    ShortList(items.files));
  }
  return HeldOutItems{.train = Side(items, keys, /*held_out=*/false),
                      .dev = Side(items, keys, /*held_out=*/true)};
}

}  // namespace drover
