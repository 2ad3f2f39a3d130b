#pragma once

#include <map>
#include <string>
#include <string_view>

#include "dataloader/dataset.pb.h"

namespace drover {

using UnknownList = google::protobuf::RepeatedPtrField<UnknownTokens>;

// Counts the text that became unknown tokens by its script, and keeps the first few examples.
class UnknownCounts {
 public:
  // Counts one unknown token, which stands for `text`.
  void Add(std::string_view text);

  // Adds the tally of text that comes after all so far.
  void Merge(const UnknownList& later);

  // The commonest first.
  UnknownList List() const;

  // The same as a phrase, with examples.
  std::string Describe() const;

 private:
  UnknownTokens& Count(std::string_view script, int64_t count);

  std::map<std::string, UnknownTokens, std::less<>> by_script_;
};

}  // namespace drover
