#include "trainer/tasks/answers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace drover {
namespace {

constexpr int64_t kCandidates = 20;
constexpr int64_t kLongestAnswer = 30;

enum Side : uint8_t { kStart, kEnd };

class WindowLogits {
 public:
  explicit WindowLogits(std::span<const float> logits) : logits_(logits) {}

  double Of(int64_t first, int64_t last) const { return At(first, kStart) + At(last, kEnd); }

  std::vector<int64_t> BestPositions(Side side) const {
    std::vector<int64_t> positions(logits_.size() / 2);
    std::iota(positions.begin(), positions.end(), 0);
    std::ranges::stable_sort(positions, {}, [&](int64_t position) { return -At(position, side); });
    positions.resize(std::min(kCandidates, std::ssize(positions)));
    return positions;
  }

 private:
  double At(int64_t position, Side side) const { return logits_[(2 * position) + side]; }

  std::span<const float> logits_;
};

// The window in which a token of the passage has the most context on its poorer side.
const Range& BestWindow(const std::vector<Range>& windows, int64_t token) {
  return *std::ranges::max_element(windows, {}, [&](const Range& window) {
    const int64_t context = std::min(token - window.begin, window.end - 1 - token);
    return context < 0 ? -1 : (100 * context) + window.size();
  });
}

}  // namespace

FoundAnswer FindAnswer(const EncodedItem& item, std::span<const float> logits) {
  Range bytes;
  double best = -HUGE_VAL;
  double none = INFINITY;
  for (size_t i = 0; i < item.windows.size(); ++i) {
    const Range& window = item.windows[i];
    const size_t count = 2 * item.sequences[i].ids.size();
    const WindowLogits own(logits.first(count));
    logits = logits.subspan(count);
    none = std::min(none, own.Of(0, 0));

    const int64_t shift = window.begin - item.sequences[i].first_segment_length;
    const std::vector<int64_t> lasts = own.BestPositions(kEnd);
    for (const int64_t first : own.BestPositions(kStart)) {
      if (first + shift < window.begin || &BestWindow(item.windows, first + shift) != &window) {
        continue;
      }
      for (const int64_t last : lasts) {
        const bool fits =
            last >= first && last - first < kLongestAnswer && last + shift < window.end;
        if (!fits || own.Of(first, last) <= best) continue;
        best = own.Of(first, last);
        bytes = {item.spans[first + shift].begin, item.spans[last + shift].end};
      }
    }
  }
  return {bytes, none - best};
}

double TuneThreshold(std::vector<NullCandidate> null_candidates) {
  std::erase_if(null_candidates, [](const NullCandidate& null_candidate) {
    return !std::isfinite(null_candidate.doubt);
  });
  if (null_candidates.empty()) return 0;
  std::ranges::sort(null_candidates, {}, &NullCandidate::doubt);
  double threshold = null_candidates[0].doubt - 1;
  double most = 0;
  double gained = 0;
  for (size_t i = 0; i < null_candidates.size(); ++i) {
    gained += null_candidates[i].gain;
    const bool tied =
        i + 1 < null_candidates.size() && null_candidates[i + 1].doubt == null_candidates[i].doubt;
    if (tied || gained <= most) continue;
    most = gained;
    threshold = null_candidates[i].doubt;
  }
  return threshold;
}

}  // namespace drover
