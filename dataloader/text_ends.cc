#include "dataloader/text_ends.h"

#include <algorithm>

namespace drover {
namespace {

TextEnds EndsAmong(std::span<const uint32_t> bounds, Range text) {
  return {.starts_at_boundary = std::ranges::binary_search(bounds, text.begin),
          .ends_at_boundary = std::ranges::binary_search(bounds, text.end)};
}

}  // namespace

absl::StatusOr<TextEnds> EndsOf(const Shard& shard, Range text) {
  ASSIGN_OR_RETURN(const auto bounds, shard.SentenceBounds(text.begin, text.end));
  return EndsAmong(bounds, text);
}

absl::StatusOr<Range> MatchingText(const Shard& shard, Range document, int64_t length,
                                   TextEnds ends, Random& random) {
  // With sentences of 30 tokens, one draw in 30 has a boundary at both ends.
  constexpr int kDraws = 64;
  if (document.size() <= length) return Range();
  ASSIGN_OR_RETURN(const auto bounds, shard.SentenceBounds(document.begin, document.end));
  const auto random_bound = [&]() -> int64_t { return bounds[random.Below(std::ssize(bounds))]; };
  for (int draw = 0; draw < kDraws; ++draw) {
    const int64_t begin = ends.starts_at_boundary ? random_bound()
                          : ends.ends_at_boundary ? random_bound() - length
                                                  : document.begin + random.Below(document.size());
    const Range text{.begin = begin, .end = begin + length};
    const bool fits = text.begin > document.begin && text.end <= document.end;
    if (fits && EndsAmong(bounds, text) == ends) return text;
  }
  return Range();
}

absl::StatusOr<Range> RandomText(const Shard& shard, Range document, int64_t length,
                                 bool starts_at_boundary, Random& random) {
  const int64_t latest = std::max(document.begin, document.end - length);
  ASSIGN_OR_RETURN(const auto starts, shard.SentenceBounds(document.begin, latest));
  const int64_t begin = starts_at_boundary
                            ? starts[random.Below(std::ssize(starts))]
                            : document.begin + random.Below(latest - document.begin + 1);
  return Range{.begin = begin, .end = std::min(begin + length, document.end)};
}

}  // namespace drover
