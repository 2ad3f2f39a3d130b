// The loss and the scorer of extractive question answering. The head gives a start logit and an end
// logit for each token. Answers are decoded by the rules of BERT's run_squad.py, and scored by
// SQuAD's exact match and F1.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "dataloader/text/unicode.h"
#include "trainer/tasks/metrics.h"
#include "trainer/tasks/softmax_loss.h"
#include "trainer/tasks/task_criterion.h"

namespace drover {
namespace {

// How many of a window's best start positions, and of its best end positions, are tried.
constexpr int64_t kBestPositions = 20;
constexpr int64_t kMaxAnswerTokens = 30;

// The columns of the head's outputs, and their number.
enum SpanSide : uint8_t { kStart, kEnd, kSides };

// A view of one window's logits, which are [tokens, 2].
class WindowLogits {
 public:
  explicit WindowLogits(std::span<const float> logits) : logits_(logits) {}

  // Returns the score of the span from position `first` to position `last`, inclusive.
  double Score(int64_t first, int64_t last) const { return At(first, kStart) + At(last, kEnd); }

  // Returns the log of the sum of exp(Score) over all spans, with both ends at [CLS] or in
  // `passage`.
  double LogTotal(Range passage) const {
    double log_total = 0;
    for (const SpanSide side : {kStart, kEnd}) {
      double highest = At(0, side);
      for (int64_t i = passage.begin; i < passage.end; ++i)
        highest = std::max(highest, At(i, side));
      double sum = std::exp(At(0, side) - highest);
      for (int64_t i = passage.begin; i < passage.end; ++i) sum += std::exp(At(i, side) - highest);
      log_total += highest + std::log(sum);
    }
    return log_total;
  }

  // Returns the positions with the highest start logits or end logits, best first.
  std::vector<int64_t> BestPositions(SpanSide side) const {
    std::vector<int64_t> positions(logits_.size() / kSides);
    std::iota(positions.begin(), positions.end(), 0);
    std::ranges::stable_sort(positions, {}, [&](int64_t position) { return -At(position, side); });
    positions.resize(std::min(kBestPositions, std::ssize(positions)));
    return positions;
  }

 private:
  double At(int64_t position, SpanSide side) const { return logits_[(kSides * position) + side]; }

  std::span<const float> logits_;
};

// Returns the window in which the passage's token `token` has the most context on its shorter side.
// A tie goes to the longer window. An answer may start at that token only in that window.
const Range& MaxContextWindow(const std::vector<Range>& windows, int64_t token) {
  return *std::ranges::max_element(windows, {}, [&](const Range& window) {
    const int64_t context = std::min(token - window.begin, window.end - 1 - token);
    return context < 0 ? -1 : (100 * context) + window.size();
  });
}

// The highest-scoring answer to a question, over all the windows on its passage.
struct BestSpan {
  Range bytes;  // The answer's byte range in the passage. Empty if no span is valid.
  // The score of "no answer" minus the score of this span. Infinite if no span is valid.
  double no_answer_margin = 0;
  double probability = 0;  // Of its start times that of its end, within its window.
};

// `logits` are [tokens, 2], for the tokens of all the item's sequences in order.
BestSpan FindBestSpan(const EncodedItem& item, std::span<const float> logits) {
  Range bytes;
  double best_score = -HUGE_VAL;
  double probability = 0;
  double no_answer_score = INFINITY;  // The lowest score of [CLS] in any window.
  for (size_t i = 0; i < item.windows.size(); ++i) {
    const Range& window = item.windows[i];
    const size_t count = kSides * item.sequences[i].ids.size();
    const WindowLogits own(logits.first(count));
    logits = logits.subspan(count);
    no_answer_score = std::min(no_answer_score, own.Score(0, 0));

    // Adding `shift` to a position in this sequence gives the index of a token in the passage.
    const int64_t shift = window.begin - item.passage_begin;
    const double log_total = own.LogTotal({item.passage_begin, item.passage_begin + window.size()});
    const std::vector<int64_t> lasts = own.BestPositions(kEnd);
    for (const int64_t first : own.BestPositions(kStart)) {
      if (first + shift < window.begin ||
          &MaxContextWindow(item.windows, first + shift) != &window) {
        continue;
      }
      for (const int64_t last : lasts) {
        const bool is_valid =
            last >= first && last - first < kMaxAnswerTokens && last + shift < window.end;
        if (!is_valid || own.Score(first, last) <= best_score) continue;
        best_score = own.Score(first, last);
        probability = std::exp(best_score - log_total);
        bytes = {item.offsets[first + shift].begin, item.offsets[last + shift].end};
      }
    }
  }
  return {bytes, no_answer_score - best_score, probability};
}

// The scores of one question if the model gives its best span, and if it gives no answer.
struct QuestionScores {
  double no_answer_margin;
  AnswerScore answered, unanswered;
};

// Returns the threshold on the no-answer margin that maximises F1, where a question is answered if
// its margin is at most the threshold. If answering never helps, it is below every margin.
double TuneNoAnswerThreshold(std::vector<QuestionScores> questions) {
  std::erase_if(questions,
                [](const QuestionScores& q) { return !std::isfinite(q.no_answer_margin); });
  if (questions.empty()) return 0;
  std::ranges::sort(questions, {}, &QuestionScores::no_answer_margin);
  double threshold = questions[0].no_answer_margin - 1;
  double best_gain = 0;
  double gain = 0;  // In summed F1, from answering the questions up to i instead of none.
  for (size_t i = 0; i < questions.size(); ++i) {
    const double margin = questions[i].no_answer_margin;
    gain += questions[i].answered.f1 - questions[i].unanswered.f1;
    // No threshold can separate two questions with the same margin.
    const bool tied = i + 1 < questions.size() && questions[i + 1].no_answer_margin == margin;
    if (tied || gain <= best_gain) continue;
    best_gain = gain;
    threshold = margin;
  }
  return threshold;
}

class SpanScorer final : public TaskScorer {
 public:
  explicit SpanScorer(bool allows_no_answer) : allows_no_answer_(allows_no_answer) {}

  Prediction Predict(const Item& item, const EncodedItem& encoded,
                     std::span<const float> logits) const override {
    const auto [bytes, margin, probability] = FindBestSpan(encoded, logits);
    const std::string span = item.second_texts(0).substr(bytes.begin, bytes.size());
    // Tuning the threshold needs the best span even where the prediction is "no answer".
    Prediction prediction{.value = span, .for_scorer = {{"span", span}, {"margin", margin}}};
    if (allows_no_answer_) {
      prediction.details["no_answer_margin"] = margin;
      if (margin > 0) prediction.value = "";
    }
    if (prediction.value == Json("")) return prediction;
    const int64_t start = CountCharacters(item.second_texts(0).substr(0, bytes.begin));
    prediction.details.update(
        {{"probability", probability}, {"start", start}, {"end", start + CountCharacters(span)}});
    return prediction;
  }

  Json Add(const Item& item, const EncodedItem& /*encoded*/,
           const Prediction& prediction) override {
    std::vector<std::string_view> answers;
    for (const Answer& answer : item.answers()) answers.emplace_back(answer.text());
    questions_.push_back({.no_answer_margin = prediction.for_scorer["margin"].get<double>(),
                          .answered = ScoreAnswer(prediction.for_scorer["span"].get<std::string>(),
                                                  answers, allows_no_answer_),
                          .unanswered = ScoreAnswer("", answers, allows_no_answer_)});
    return {{"answers", answers}};
  }

  Json Metrics(std::span<const int64_t> items) const override {
    std::vector<QuestionScores> questions;
    questions.reserve(items.size());
    for (const int64_t item : items) questions.push_back(questions_[item]);
    if (!allows_no_answer_) {
      const AnswerScore mean = MeanAt(questions, INFINITY);
      return {{"exact_match", mean.exact_match}, {"f1", mean.f1}};
    }
    const double threshold = TuneNoAnswerThreshold(questions);
    const AnswerScore untuned = MeanAt(questions, 0);
    // The threshold was tuned on these same questions, so the best_* scores are optimistic.
    const AnswerScore tuned = MeanAt(questions, threshold);
    return {{"exact_match", untuned.exact_match},
            {"f1", untuned.f1},
            {"best_exact_match", tuned.exact_match},
            {"best_f1", tuned.f1},
            {"no_answer_threshold", threshold},
            {"untuned_exact_match", untuned.exact_match},
            {"untuned_f1", untuned.f1}};
  }

 private:
  // Returns the mean scores if every question with a margin above `threshold` goes unanswered.
  static AnswerScore MeanAt(std::span<const QuestionScores> questions, double threshold) {
    AnswerScore sum;
    for (const QuestionScores& question : questions) {
      const AnswerScore& score =
          question.no_answer_margin > threshold ? question.unanswered : question.answered;
      sum.exact_match += score.exact_match;
      sum.f1 += score.f1;
    }
    const auto count = static_cast<double>(questions.size());
    return {sum.exact_match / count, sum.f1 / count};
  }

  bool allows_no_answer_;
  std::vector<QuestionScores> questions_;
};

class SpanLoss final : public TaskCriterion {
  int64_t CountTargets(const Batch& batch) const override {
    return kSides * std::ssize(batch.labels);
  }

  // The outputs are [tokens, 2]. Each sequence has two softmaxes over its own tokens: one for the
  // answer's first token and one for its last.
  TaskLosses Loss(const TaskLossInputs& inputs) const override {
    const Batch& batch = inputs.pass.batch();
    SoftmaxTargets targets(/*max_logits=*/std::ranges::max(batch.positions) + 1);
    for (size_t i = 0; i < batch.labels.size(); ++i) {
      const int first = batch.offsets[i] * kSides;
      const int length = batch.offsets[i + 1] - batch.offsets[i];
      targets.Add(first + kStart, length, /*stride=*/kSides, batch.labels[i].index);
      targets.Add(first + kEnd, length, /*stride=*/kSides, batch.labels[i].last);
    }
    return targets.Loss(inputs);
  }

  std::unique_ptr<TaskScorer> MakeScorer(const TaskInfo& task,
                                         std::optional<int> /*positive*/) const override {
    return std::make_unique<SpanScorer>(SpecOf(task.task()).allows_no_answer);
  }
};

}  // namespace

const TaskCriterion& SpanCriterion() {
  static const SpanLoss criterion;
  return criterion;
}

}  // namespace drover
