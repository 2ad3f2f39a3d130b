#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dataloader/dataset.pb.h"

namespace drover {

// Counts the text that became unknown tokens by its script, and keeps the first few examples.
class UnknownTally {
 public:
  void Add(std::string_view text);
  void Add(const UnknownTokens& later);

  // The commonest first.
  std::vector<UnknownTokens> List() const;

  // The same as a phrase, with examples.
  std::string Describe() const;

 private:
  UnknownTokens& Count(std::string_view script, int64_t count);

  std::map<std::string, UnknownTokens, std::less<>> by_script_;
};

}  // namespace drover
