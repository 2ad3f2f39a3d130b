#include "trainer/tasks/bootstrap.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "common/random.h"
#include "trainer/objective/intervals.h"

namespace drover {
namespace {

constexpr int kResamples = 500;
// A larger dev set is resampled at this size, and the variance is scaled down to its own.
constexpr int64_t kMaxResampleSize = 4000;

// The score that each interval is for, and the lowest value that it can have.
constexpr auto kResampledScores = std::to_array<std::pair<const char*, double>>({
    {"accuracy", 0},
    {"exact_match", 0},
    {"f1", 0},
    {"matthews", -1},
    {"pearson", -1},
    {"spearman", -1},
    {"precision", 0},
    {"recall", 0},
    {"micro_f1", 0},
    {"macro_f1", 0},
    {"recall_at_1", 0},
    {"recall_at_10", 0},
    {"mrr", 0},
});

// Wilson's interval of a share. Unlike the bootstrap's, it does not shrink to a point at 0 or 1.
std::array<double, 2> WilsonInterval(double share, double items) {
  const double weight = kStandardErrorsFor95 * kStandardErrorsFor95 / items;
  return IntervalAround(
      (share + (weight / 2)) / (1 + weight),
      ((share * (1 - share)) + (weight / 4)) / items / ((1 + weight) * (1 + weight)));
}

}  // namespace

Bootstrap::Bootstrap(const TaskScorer& scorer, int64_t items) : items_(items) {
  std::vector<int64_t> sample(items);
  std::iota(sample.begin(), sample.end(), 0);
  metrics_ = scorer.Metrics(sample);
  sample.resize(std::min(items, kMaxResampleSize));
  Random random(Key(RngPurpose::kSampling, items));
  for (int i = 0; i < kResamples; ++i) {
    for (int64_t& item : sample) item = random.Below(items);
    const Json metrics = scorer.Metrics(sample);
    for (const auto& [name, lowest] : kResampledScores) {
      if (metrics.contains(name)) resampled_[name].push_back(metrics[name]);
    }
  }
}

double Bootstrap::VarianceOf(const std::vector<double>& resampled) const {
  ScoreMoments moments;
  for (const double value : resampled) moments.Add({value, 1});
  // ScoreMoments gives the variance of the resamples' mean.
  return moments.Variance() * kResamples * static_cast<double>(std::min(items_, kMaxResampleSize)) /
         static_cast<double>(items_);
}

Json Bootstrap::Intervals() const {
  Json intervals = Json::object();
  for (const auto& [name, lowest] : kResampledScores) {
    if (!resampled_.contains(name)) continue;
    const std::string_view score = name;
    const auto [low, high] =
        score == "accuracy" || score == "exact_match" || score.starts_with("recall_at_")
            ? WilsonInterval(metrics_[name], static_cast<double>(items_))
            : IntervalAround(metrics_[name], VarianceOf(resampled_.at(name)));
    intervals[name] = {std::max(low, lowest), std::min(high, 1.0)};
  }
  return intervals;
}

Json Bootstrap::DifferencesFrom(const Bootstrap& other) const {
  Json differences = Json::object();
  for (auto [name, values] : resampled_) {
    std::ranges::transform(values, other.resampled_.at(name), values.begin(), std::minus());
    const double difference = metrics_[name].get<double>() - other.metrics_[name].get<double>();
    differences[name] = {{"difference", difference},
                         {"interval", IntervalAround(difference, VarianceOf(values))}};
  }
  return differences;
}

}  // namespace drover
