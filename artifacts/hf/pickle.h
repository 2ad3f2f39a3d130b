// Reads Python's pickle format as plain data. Nothing is imported or called: a call that the pickle
// asks for becomes a node that describes the call.
#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace drover {

// One parsed pickle, as a graph of nodes that this object owns.
class Pickle {
 public:
  // One Python value. None, booleans and floats are all of kind kOther.
  struct Node {
    enum class Kind : uint8_t { kOther, kInteger, kText, kList, kDict, kName, kCall };

    Kind kind = Kind::kOther;
    int64_t number = 0;
    std::string text;  // A string's contents, or "module.name" for a name or a call.
    // The elements of a list or tuple, or the arguments of a call. A persistent id is left as the
    // tuple that describes it.
    std::vector<const Node*> items;
    // The keys and values that were set on a dict or on a call's result.
    std::vector<std::pair<const Node*, const Node*>> entries;

    // Returns item `index`, or an empty node of kind kOther if there is no such item.
    const Node& operator[](size_t index) const;
  };

  // Parses one pickle of protocol 2 to 4 from the front of `bytes`, and advances `bytes` past it.
  // Returns Damaged if the pickle is malformed or truncated.
  static absl::StatusOr<Pickle> Take(std::string_view& bytes);

  Pickle(Pickle&&) = default;  // Move-only, because a copy's nodes would point into the original.

  const Node& root() const { return *root_; }

  // Returns every "module.name" that the pickle refers to.
  const std::set<std::string>& names() const { return names_; }

 private:
  class Machine;

  Pickle() = default;

  std::deque<Node> nodes_;
  const Node* root_ = nullptr;
  std::set<std::string> names_;
};

}  // namespace drover
