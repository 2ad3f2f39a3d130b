#include "dataloader/task/holdout.h"

#include <algorithm>
#include <queue>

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

// Returns the items whose key is at most `last_key` if `held_out`, and otherwise the others.
ItemStream Side(const ItemStream& items, const std::string& last_key, bool held_out) {
  ItemStream side = items;
  side.for_each = [items, last_key, held_out](const ItemSink& sink) {
    return items.for_each([&](const Item& item) {
      return (SplitKey(item, items.task) <= last_key) == held_out ? sink(item) : absl::OkStatus();
    });
  };
  return side;
}

}  // namespace

absl::StatusOr<HeldOutItems> HoldOut(const ItemStream& items) {
  std::priority_queue<std::string> lowest_keys;
  std::string highest_key;
  int64_t count = 0;
  RETURN_IF_ERROR(items.for_each([&](const Item& item) {
    ++count;
    std::string key = SplitKey(item, items.task);
    highest_key = std::max(highest_key, key);
    lowest_keys.push(std::move(key));
    if (lowest_keys.size() > kMaxHeldOut) lowest_keys.pop();
    return absl::OkStatus();
  }));
  while (!lowest_keys.empty() && (std::ssize(lowest_keys) > CeilDiv(count, kItemsPerHeldOut) ||
                                  lowest_keys.top() == highest_key)) {
    lowest_keys.pop();
  }
  if (lowest_keys.empty()) {
    return BadInput("%s has too few different texts to hold some out. Add more, or give --dev.",
                    ShortList(items.files));
  }
  return HeldOutItems{.train = Side(items, lowest_keys.top(), /*held_out=*/false),
                      .dev = Side(items, lowest_keys.top(), /*held_out=*/true)};
}

}  // namespace drover
