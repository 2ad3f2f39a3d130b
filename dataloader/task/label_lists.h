// Splits the labels of a multi-label set into classes. How depends on the whole set: on the
// separator that its cells use, and on whether its lists name classes or have a 0 or 1 for each.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/status.h"
#include "dataloader/task/items.pb.h"

namespace drover {

// Learns the form of a set's labels in a first pass, and splits them in later ones.
class LabelLists {
 public:
  // Takes note of an item as its reader parsed it: with a list in `labels`, or a cell in `label`.
  void Observe(const Item& item);

  // Ends the first pass. `separator` is the user's choice, or empty. `names` are the names of the
  // classes' numbers, if any. A cell that is one of `whole_classes` is never split.
  void Decide(std::string separator, std::vector<std::string> names,
              std::vector<std::string> whole_classes);

  // Leaves the item's classes in `labels`, and `label` empty.
  absl::Status Split(Item& item) const;

  // Whether any observed cell but one has a part of `cell`. True if there were too many to tell.
  bool Recurs(const std::string& cell) const;

 private:
  template <typename Delimiter>
  std::vector<std::string> PartsOf(const Item& item,
                                   const std::optional<Delimiter>& delimiter) const;
  size_t ChooseIndicatorCount() const;
  bool UsesSpaces() const;
  void FindJoinedParts();

  std::map<std::string, int64_t> cells_;  // The first distinct cells, with their counts.
  std::string separators_seen_;
  // How many lists of each length have only 0 and 1. All others but empty ones count under 0.
  std::map<size_t, int64_t> lists_by_indicator_count_;

  size_t indicator_count_ = 0;  // If not 0, each list has a 0 or 1 for each of this many classes.
  std::string separator_;
  // The parts of cells that are several classes, with another separator between them.
  std::set<std::string> joined_parts_;
  std::vector<std::string> names_;
  std::vector<std::string> whole_classes_;  // Sorted.
};

}  // namespace drover
