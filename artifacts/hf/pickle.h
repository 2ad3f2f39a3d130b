// Python's pickle format, read as data. Nothing is imported or called: a call that a pickle asks
// for becomes a node that describes it.
#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace drover {

class Pickle {
 public:
  struct Node {
    enum class Kind : uint8_t { kOther, kInteger, kText, kList, kDict, kName, kCall };

    Kind kind = Kind::kOther;
    int64_t number = 0;
    std::string text;  // Of a name or a call: "module.name".
    // A list's or a tuple's elements, or a call's arguments. A persistent id stands for itself.
    std::vector<const Node*> items;
    std::vector<std::pair<const Node*, const Node*>> entries;  // Set on a dict or a call's result.

    // A node of kind kOther if there is no such item.
    const Node& operator[](size_t index) const;
  };

  // Takes one pickle, of protocol 2 to 4, off the front of `bytes`. Returns DataLoss if it is
  // malformed or cut short.
  static absl::StatusOr<Pickle> Take(std::string_view& bytes);

  Pickle(Pickle&&) = default;  // A copy would point into the original.

  const Node& root() const { return *root_; }

  // Every "module.name" that it refers to.
  const std::set<std::string>& names() const { return names_; }

 private:
  class Machine;

  Pickle() = default;

  std::deque<Node> nodes_;
  const Node* root_ = nullptr;
  std::set<std::string> names_;
};

}  // namespace drover
