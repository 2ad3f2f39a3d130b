// The loss and the scorer of tagging: a softmax over the tags at the first token of each word. An
// entity is right only with its exact words and type, as seqeval counts by default.
#include <algorithm>

#include "dataloader/text/unicode.h"
#include "trainer/tasks/class_report.h"
#include "trainer/tasks/softmax_loss.h"
#include "trainer/tasks/task_criterion.h"

namespace drover {
namespace {

// Returns `entities` as JSON. `words` are the bytes of each word in `text`, and `probabilities`, if
// not empty, those of each word's tag.
Json Describe(const std::vector<Entity>& entities, std::string_view text,
              const std::vector<Range>& words, const std::vector<double>& probabilities) {
  Json described = Json::array();
  int64_t counted_bytes = 0;
  int64_t characters = 0;
  const auto characters_before = [&](int64_t byte) {
    characters += CountCharacters(text.substr(counted_bytes, byte - counted_bytes));
    counted_bytes = byte;
    return characters;
  };
  for (const auto& [type, range] : entities) {
    const Range bytes{words[range.begin].begin, words[range.end - 1].end};
    const int64_t start = characters_before(bytes.begin);
    Json& entity = described.emplace_back(Json{{"type", type},
                                               {"start", start},
                                               {"end", characters_before(bytes.end)},
                                               {"text", text.substr(bytes.begin, bytes.size())}});
    if (probabilities.empty()) continue;
    double sum = 0;
    for (int64_t word = range.begin; word < range.end; ++word) sum += probabilities[word];
    entity["probability"] = sum / static_cast<double>(range.size());
  }
  return described;
}

// Returns the bytes of each word: the file's own if it has any, and else those found in the text.
std::vector<Range> WordBytes(const Item& item, const EncodedItem& encoded) {
  std::vector<Range> words;
  words.reserve(encoded.words.size());
  for (int64_t i = 0; i < item.word_ends_size(); ++i)
    words.push_back(BytesOfWords(item, {i, i + 1}));
  if (!words.empty()) return words;
  for (const EncodedWord& word : encoded.words) words.push_back(word.bytes);
  return words;
}

// For each of `count` words, returns the entity that has it, or null.
std::vector<const Entity*> EntityOfEachWord(const std::vector<Entity>& entities, size_t count) {
  std::vector<const Entity*> owners(count);
  for (const Entity& entity : entities) {
    std::fill(owners.begin() + entity.words.begin, owners.begin() + entity.words.end, &entity);
  }
  return owners;
}

class TokensScorer final : public TaskScorer {
 public:
  explicit TokensScorer(const TaskInfo& task)
      : tags_(task.labels().begin(), task.labels().end()),
        scheme_(tags_),
        report_(scheme_.types()) {}

  Prediction Predict(const Item& item, const EncodedItem& encoded,
                     std::span<const float> logits) const override {
    std::vector<size_t> first_rows = {0};
    for (const Example& window : encoded.sequences) {
      first_rows.push_back(first_rows.back() + window.ids.size());
    }
    const std::vector<Range> words = WordBytes(item, encoded);
    // A word of which the tokenizer leaves nothing is outside any entity.
    std::vector<std::string> tags(words.size(), kOutsideTag);
    std::vector<double> probabilities(words.size());
    for (size_t i = 0; i < words.size(); ++i) {
      const Range parts = encoded.WordsIn(words[i]);
      if (parts.size() == 0) continue;
      const EncodedWord& first = encoded.words[parts.begin];
      const auto [index, probability] = TopClassOf(logits.subspan(
          (first_rows[first.sequence] + first.position) * tags_.size(), tags_.size()));
      tags[i] = tags_[index];
      probabilities[i] = probability;
    }
    return {.value = Describe(scheme_.Entities(tags), item.text(), words, probabilities),
            .for_scorer = tags};
  }

  Json Add(const Item& item, const EncodedItem& encoded, const Prediction& prediction) override {
    const std::vector<std::string> tags(item.labels().begin(), item.labels().end());
    const std::vector<Entity> labelled = scheme_.Entities(tags);
    const std::vector<Entity> predicted =
        scheme_.Entities(prediction.for_scorer.get<std::vector<std::string>>());
    const std::vector<const Entity*> in_labels = EntityOfEachWord(labelled, tags.size());
    const std::vector<const Entity*> in_prediction = EntityOfEachWord(predicted, tags.size());

    Sentence& sentence = sentences_.emplace_back();
    for (const Entity& entity : labelled) {
      const Entity* found = Overlapping(entity, in_prediction);
      const bool same_type = found != nullptr && found->type == entity.type;
      const bool is_right = same_type && found->words == entity.words;
      const MatchCounts counts{.labelled = 1, .correct = is_right ? 1.0 : 0.0};
      sentence.entities += counts;
      report_.Add(entity.type, counts);
      if (is_right) continue;
      report_.AddConfusion(entity.type, found == nullptr ? kNoClass
                                        : same_type      ? entity.type + " (other bounds)"
                                                         : found->type);
    }
    for (const Entity& entity : predicted) {
      sentence.entities += {.predicted = 1};
      report_.Add(entity.type, {.predicted = 1});
      if (Overlapping(entity, in_labels) == nullptr) report_.AddConfusion(kNoClass, entity.type);
    }
    for (int64_t word = 0; word < std::ssize(tags); ++word) {
      const Entity* a = in_labels[word];
      const Entity* b = in_prediction[word];
      const bool same =
          a == nullptr || b == nullptr
              ? a == b
              : a->type == b->type && (a->words.begin == word) == (b->words.begin == word);
      sentence.words += {.labelled = 1, .correct = same ? 1.0 : 0.0};
    }
    return {{"label", Describe(labelled, item.text(), WordBytes(item, encoded), {})}};
  }

  Json Metrics(std::span<const int64_t> items) const override {
    Sentence sum;
    for (const int64_t item : items) {
      sum.entities += sentences_[item].entities;
      sum.words += sentences_[item].words;
    }
    return {{"precision", sum.entities.Precision()},
            {"recall", sum.entities.Recall()},
            {"f1", sum.entities.F1()},
            {"word_accuracy", sum.words.Recall()}};
  }

  Json Breakdown() const override { return report_.ToJson(); }

 private:
  struct Sentence {
    MatchCounts entities, words;
  };

  // Returns the first of the `owners` of the entity's words, or null if they have none.
  static const Entity* Overlapping(const Entity& entity, const std::vector<const Entity*>& owners) {
    for (int64_t word = entity.words.begin; word < entity.words.end; ++word) {
      if (owners[word] != nullptr) return owners[word];
    }
    return nullptr;
  }

  std::vector<std::string> tags_;
  TagScheme scheme_;
  std::vector<Sentence> sentences_;
  ClassReport report_;
};

class TokensLoss final : public TaskCriterion {
  int64_t CountTargets(const Batch& batch) const override {
    return std::ssize(batch.target_ids) - std::ranges::count(batch.target_ids, kNoLabel);
  }

  // The outputs are [tokens, tags].
  TaskLosses Loss(const TaskLossInputs& inputs) const override {
    const Batch& batch = inputs.pass.batch();
    const int tags = static_cast<int>(inputs.outputs.size(1));
    SoftmaxTargets targets(tags);
    for (int64_t i = 0, count = CountTargets(batch); i < count; ++i) {
      targets.Add(batch.target_rows[i] * tags, tags, /*stride=*/1, batch.target_ids[i]);
    }
    return targets.Loss(inputs);
  }

  std::unique_ptr<TaskScorer> MakeScorer(const TaskInfo& task,
                                         std::optional<int> /*positive*/) const override {
    return std::make_unique<TokensScorer>(task);
  }
};

}  // namespace

const TaskCriterion& TokensCriterion() {
  static const TokensLoss criterion;
  return criterion;
}

}  // namespace drover
