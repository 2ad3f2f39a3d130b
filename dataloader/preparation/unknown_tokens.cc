#include "dataloader/preparation/unknown_tokens.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/console.h"
#include "dataloader/text/scripts.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr int kExamples = 3;

void Offer(const std::string& example, UnknownTokens& tokens) {
  if (tokens.examples_size() < kExamples && std::ranges::count(tokens.examples(), example) == 0) {
    tokens.add_examples(example);
  }
}

}  // namespace

UnknownTokens& UnknownCounts::Count(std::string_view script, int64_t count) {
  UnknownTokens& tokens = by_script_[std::string(script)];
  tokens.set_script(script);
  tokens.set_count(tokens.count() + count);
  return tokens;
}

void UnknownCounts::Add(std::string_view text) {
  // One character outside the vocabulary spoils a whole word, and it is seldom an ASCII one.
  const auto foreign = std::ranges::find_if(text, [](char byte) { return (byte & 0x80) != 0; });
  const char32_t culprit =
      FirstCharacter(text.substr(foreign == text.end() ? 0 : foreign - text.begin()));
  UnknownTokens& tokens = Count(ScriptOf(culprit), 1);
  if (tokens.examples_size() == kExamples) return;
  const std::string quoted = Excerpt(text);
  Offer(quoted.substr(1, quoted.size() - 2), tokens);
}

void UnknownCounts::Merge(const UnknownList& later) {
  for (const UnknownTokens& added : later) {
    UnknownTokens& tokens = Count(added.script(), added.count());
    for (const std::string& example : added.examples()) Offer(example, tokens);
  }
}

UnknownList UnknownCounts::List() const {
  std::vector<UnknownTokens> list;
  list.reserve(by_script_.size());
  for (const auto& [script, tokens] : by_script_) list.push_back(tokens);
  std::ranges::stable_sort(list, std::greater(), &UnknownTokens::count);
  return {list.begin(), list.end()};
}

std::string UnknownCounts::Describe() const {
  std::vector<std::string> parts;
  for (const UnknownTokens& tokens : List()) {
    parts.push_back(absl::StrCat(tokens.script(), " ", WithCommas(tokens.count()), " (",
                                 absl::StrJoin(tokens.examples(), " "), ")"));
  }
  return ShortList(parts);
}

}  // namespace drover
