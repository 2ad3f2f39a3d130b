// Statistics of unknown tokens, which tell a user what their vocabulary fails to cover.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "dataloader/dataset.pb.h"

namespace drover {

using UnknownList = google::protobuf::RepeatedPtrField<UnknownTokens>;

// Counts unknown tokens by the Unicode script of their text, and keeps the first few examples of
// each script.
class UnknownTokenCounts {
 public:
  // Counts one unknown token, which stands for `text`.
  void Add(std::string_view text);

  // Adds the counts of `later`, which describes text that follows all that was counted so far. The
  // order matters because the earliest examples are kept.
  void Merge(const UnknownList& later);

  // Returns the counts, with the most frequent script first.
  UnknownList List() const;

  // Returns the counts and their examples as a phrase for a message, such as "Greek 12 (α β)".
  std::string Describe() const;

 private:
  UnknownTokens& Count(std::string_view script, int64_t count);

  std::map<std::string, UnknownTokens, std::less<>> by_script_;
};

}  // namespace drover
