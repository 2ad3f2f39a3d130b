#include "dataloader/task/answers.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>

#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// Returns the offset of the first `part` in `text`. Unlike find, memmem takes linear time.
std::optional<size_t> FirstOccurrence(std::string_view text, std::string_view part) {
  const void* found = ::memmem(text.data(), text.size(), part.data(), part.size());
  if (found == nullptr) return std::nullopt;
  return static_cast<const char*>(found) - text.data();
}

std::optional<size_t> LastOccurrence(std::string_view text, std::string_view part) {
  const std::optional<size_t> from_end = FirstOccurrence(std::string(text.rbegin(), text.rend()),
                                                         std::string(part.rbegin(), part.rend()));
  if (!from_end) return std::nullopt;
  return text.size() - *from_end - part.size();
}

}  // namespace

std::optional<Answer> LocateAnswer(std::string_view text, int64_t start, std::string_view passage,
                                   MovedAnswers& moved) {
  if (Trim(text).empty()) return std::nullopt;
  std::string_view rest = passage;
  for (int64_t i = 0; i < start && !rest.empty(); ++i) PopCharacter(rest);
  size_t begin = passage.size() - rest.size();
  if (start < 0 || !rest.starts_with(text)) {
    text = Trim(text);
    const std::optional<size_t> before =
        LastOccurrence(passage.substr(0, begin + text.size()), text);
    const std::optional<size_t> after = FirstOccurrence(rest, text);
    if (!before && !after) return std::nullopt;
    const auto distance = [&](size_t offset) {
      return std::abs(CountCharacters(passage.substr(0, offset)) - start);
    };
    const bool goes_back = !after || (before && distance(*before) <= distance(begin + *after));
    begin = goes_back ? *before : begin + *after;
    moved.count += distance(begin) > 0 ? 1 : 0;
    moved.farthest = std::max(moved.farthest, distance(begin));
  }
  Answer answer;
  answer.set_text(text);
  answer.set_begin(static_cast<int64_t>(begin));
  return answer;
}

}  // namespace drover
