// The scorer of embeddings. Scored pairs get the correlation of their cosines with their scores.
// Other pairs are a search: each anchor looks for its positive among all positives and negatives.
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>

#include "common/console.h"
#include "trainer/model/embedding_head.h"
#include "trainer/tasks/embedding_losses.h"
#include "trainer/tasks/metrics.h"
#include "trainer/tasks/task_criterion.h"

namespace drover {
namespace {

constexpr int64_t kMaxSimilarities = 1 << 24;  // In memory at a time.

double Cosine(std::span<const float> a, std::span<const float> b) {
  const auto dot = [](std::span<const float> x, std::span<const float> y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
  };
  return dot(a, b) / std::max(1e-24, std::sqrt(dot(a, a) * dot(b, b)));
}

// Returns the double that prints with the fewest digits that give `value` back.
double WithFewDigits(float value) {
  std::array<char, 32> text{};
  double result = 0;
  std::from_chars(text.begin(), std::to_chars(text.begin(), text.end(), value).ptr, result);
  return result;
}

// The embeddings of distinct texts.
class EmbeddingSet {
 public:
  // Returns the index of the text that has the tokens `ids`.
  int64_t Add(const std::vector<TokenId>& ids, std::span<const float> embedding) {
    const auto [entry, is_new] = indices_.try_emplace(ids, std::ssize(indices_));
    if (is_new) values_.insert(values_.end(), embedding.begin(), embedding.end());
    return entry->second;
  }

  at::Tensor UnitVectors() {
    const int64_t texts = std::ssize(indices_);
    return UnitRows(at::from_blob(values_.data(), {texts, std::ssize(values_) / texts}));
  }

 private:
  std::map<std::vector<TokenId>, int64_t> indices_;
  std::vector<float> values_;
};

class EmbeddingScorer final : public TaskScorer {
 public:
  Prediction Predict(const Item& /*item*/, const EncodedItem& encoded,
                     std::span<const float> outputs) const override {
    const size_t width = outputs.size() / encoded.sequences.size();
    if (encoded.sequences.size() > 1) {
      return {.value = Cosine(outputs.first(width), outputs.subspan(width, width)),
              .embeddings = {outputs.begin(), outputs.end()}};
    }
    Json embedding = Json::array();
    for (const float value : outputs) embedding.push_back(WithFewDigits(value));
    return {.value = std::move(embedding)};
  }

  Json Add(const Item& item, const EncodedItem& encoded, const Prediction& prediction) override {
    if (item.scored()) {
      scores_.push_back(item.value());
      cosines_.push_back(prediction.value);
      return {{"label", item.value()}};
    }
    const size_t width = prediction.embeddings.size() / encoded.sequences.size();
    const auto add = [&](EmbeddingSet& set, size_t text) {
      return set.Add(encoded.sequences[text].ids,
                     std::span(prediction.embeddings).subspan(text * width, width));
    };
    searches_.push_back({.anchor = add(anchors_, 0), .positive = add(candidates_, 1)});
    if (encoded.sequences.size() > 2) add(candidates_, 2);
    return Json::object();
  }

  void Finish(std::span<Json> lines) override {
    if (searches_.empty()) return;
    const at::Tensor anchors = anchors_.UnitVectors();
    const at::Tensor candidates = candidates_.UnitVectors();
    std::vector<std::vector<Search*>> by_anchor(anchors.size(0));
    for (Search& search : searches_) by_anchor[search.anchor].push_back(&search);
    const int64_t count = candidates.size(0);
    const int64_t chunk = std::max<int64_t>(1, kMaxSimilarities / count);
    for (int64_t first = 0; first < anchors.size(0); first += chunk) {
      ShowProgress(absl::StrFormat("searching: anchor %d of %d", first, anchors.size(0)));
      const at::Tensor cosines =
          DotProducts({}, anchors.slice(0, first, first + chunk), candidates);
      for (int64_t row = 0; row < cosines.size(0); ++row) {
        Rank(by_anchor[first + row], std::span(cosines.data_ptr<float>() + (row * count), count));
      }
    }
    ClearProgress();
    for (size_t i = 0; i < lines.size(); ++i) lines[i]["rank"] = searches_[i].rank;
  }

  Json Metrics(std::span<const int64_t> items) const override {
    if (searches_.empty()) {
      std::vector<double> scores;
      std::vector<double> cosines;
      for (const int64_t item : items) {
        scores.push_back(scores_[item]);
        cosines.push_back(cosines_[item]);
      }
      return {{"spearman", Spearman(scores, cosines)}, {"pearson", Pearson(scores, cosines)}};
    }
    const auto mean = [&](const auto& of_rank) {
      double sum = 0;
      for (const int64_t item : items) sum += of_rank(static_cast<double>(searches_[item].rank));
      return sum / static_cast<double>(items.size());
    };
    return {{"recall_at_1", mean([](double rank) { return rank <= 1 ? 1 : 0; })},
            {"recall_at_10", mean([](double rank) { return rank <= 10 ? 1 : 0; })},
            {"mrr", mean([](double rank) { return 1 / rank; })}};
  }

 private:
  struct Search {
    int64_t anchor = 0;
    int64_t positive = 0;
    int64_t rank = 0;  // Of the positive, from 1.
  };

  // Sets the ranks of one anchor's `searches`, from its `cosines` with all candidates, which are
  // overwritten. Its other positives do not count against one, and a tie does.
  static void Rank(const std::vector<Search*>& searches, std::span<float> cosines) {
    std::vector<float> of_positives;
    of_positives.reserve(searches.size());
    for (const Search* search : searches) of_positives.push_back(cosines[search->positive]);
    for (const Search* search : searches) cosines[search->positive] = -INFINITY;
    for (size_t i = 0; i < searches.size(); ++i) {
      searches[i]->rank =
          1 + std::ranges::count_if(cosines, [&](float other) { return other >= of_positives[i]; });
    }
  }

  std::vector<double> scores_, cosines_;
  EmbeddingSet anchors_, candidates_;
  std::vector<Search> searches_;
};

}  // namespace

std::unique_ptr<TaskScorer> MakeEmbeddingScorer() { return std::make_unique<EmbeddingScorer>(); }

}  // namespace drover
