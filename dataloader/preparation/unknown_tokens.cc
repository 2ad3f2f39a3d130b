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

constexpr int kMaxExamples = 3;

void AddExample(const std::string& example, UnknownTokens& tokens) {
  if (tokens.examples_size() < kMaxExamples &&
      std::ranges::count(tokens.examples(), example) == 0) {
    tokens.add_examples(example);
  }
}

}  // namespace

UnknownTokens& UnknownTokenCounts::Count(std::string_view script, int64_t count) {
  UnknownTokens& tokens = by_script_[std::string(script)];
  tokens.set_script(script);
  tokens.set_count(tokens.count() + count);
  return tokens;
}

void UnknownTokenCounts::Add(std::string_view text) {
  // A single character outside the vocabulary can make a whole word unknown, and it is seldom an
  // ASCII one. So the first non-ASCII character decides the script.
  const auto non_ascii = std::ranges::find_if(text, [](char byte) { return (byte & 0x80) != 0; });
  const char32_t likely_cause =
      FirstCharacter(text.substr(non_ascii == text.end() ? 0 : non_ascii - text.begin()));
  UnknownTokens& tokens = Count(ScriptOf(likely_cause), 1);
  if (tokens.examples_size() == kMaxExamples) return;
  const std::string quoted = Excerpt(text);
  AddExample(quoted.substr(1, quoted.size() - 2), tokens);
}

void UnknownTokenCounts::Merge(const UnknownList& later) {
  for (const UnknownTokens& added : later) {
    UnknownTokens& tokens = Count(added.script(), added.count());
    for (const std::string& example : added.examples()) AddExample(example, tokens);
  }
}

UnknownList UnknownTokenCounts::List() const {
  std::vector<UnknownTokens> list;
  list.reserve(by_script_.size());
  for (const auto& [script, tokens] : by_script_) list.push_back(tokens);
  std::ranges::stable_sort(list, std::greater(), &UnknownTokens::count);
  return {list.begin(), list.end()};
}

std::string UnknownTokenCounts::Describe() const {
  std::vector<std::string> parts;
  for (const UnknownTokens& tokens : List()) {
    parts.push_back(absl::StrCat(tokens.script(), " ", WithCommas(tokens.count()), " (",
                                 absl::StrJoin(tokens.examples(), " "), ")"));
  }
  return ShortList(parts);
}

}  // namespace drover
