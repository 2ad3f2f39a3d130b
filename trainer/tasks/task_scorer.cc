#include "trainer/tasks/task_scorer.h"

#include <algorithm>
#include <cmath>

#include "trainer/tasks/answers.h"
#include "trainer/tasks/metrics.h"

namespace drover {
namespace {

// For classes, and for choices, which have numbers for names.
class ClassCard final : public TaskScorer {
 public:
  ClassCard(const TaskInfo& task, std::optional<int> positive)
      : task_(task), positive_(positive), confusion_(has_names() ? task.labels_size() : kChoices) {}

  void Add(const Item& item, const EncodedItem& encoded, std::span<const float> logits) override {
    const int right = encoded.sequences[0].label.index;
    const int guessed = static_cast<int>(std::ranges::max_element(logits) - logits.begin());
    confusion_.Add(right, guessed);
    double sum = 0;
    for (const float logit : logits) sum += std::exp(logit - logits[guessed]);
    predictions_.push_back({{"id", item.id()},
                            {"prediction", Name(guessed)},
                            {"label", Name(right)},
                            {"probability", 1 / sum}});
  }

  Json Measures() const override {
    if (!has_names()) return {{"accuracy", confusion_.Accuracy()}};
    Json measures = {{"accuracy", confusion_.Accuracy()},
                     {"f1", positive_ ? confusion_.F1(*positive_) : confusion_.MacroF1()},
                     {"matthews", confusion_.Matthews()}};
    if (positive_) measures["positive_class"] = Name(*positive_);
    return measures;
  }

 private:
  bool has_names() const { return !task_.labels().empty(); }
  Json Name(int index) const { return has_names() ? Json(task_.labels(index)) : Json(index); }

  TaskInfo task_;
  std::optional<int> positive_;
  Confusion confusion_;
};

class NumberCard final : public TaskScorer {
 public:
  void Add(const Item& item, const EncodedItem& /*encoded*/,
           std::span<const float> outputs) override {
    right_.push_back(item.value());
    guessed_.push_back(outputs[0]);
    predictions_.push_back(
        {{"id", item.id()}, {"prediction", outputs[0]}, {"label", item.value()}});
  }

  Json Measures() const override {
    return {{"pearson", Pearson(right_, guessed_)}, {"spearman", Spearman(right_, guessed_)}};
  }

 private:
  std::vector<double> right_, guessed_;
};

class AnswerCard final : public TaskScorer {
 public:
  explicit AnswerCard(bool may_abstain) : may_abstain_(may_abstain) {}

  void Add(const Item& item, const EncodedItem& encoded, std::span<const float> logits) override {
    const auto [bytes, doubt] = FindAnswer(encoded, logits);
    const std::string answer = item.second_texts(0).substr(bytes.begin, bytes.size());
    std::vector<std::string_view> right;
    for (const Answer& given : item.answers()) right.emplace_back(given.text());
    questions_.push_back({doubt, ScoreAnswer(answer, right), ScoreAnswer("", right)});
    predictions_.push_back({{"id", item.id()}, {"prediction", answer}, {"answers", right}});
    if (!may_abstain_) return;
    predictions_.back()["no_answer_margin"] = doubt;
    if (doubt > 0) predictions_.back()["prediction"] = "";
  }

  Json Measures() const override {
    if (!may_abstain_) {
      const AnswerScore mean = MeanAt(INFINITY);
      return {{"exact_match", mean.exact_match}, {"f1", mean.f1}};
    }
    std::vector<NullCandidate> null_candidates;
    null_candidates.reserve(questions_.size());
    for (const Question& q : questions_)
      null_candidates.push_back({q.doubt, q.answered.f1 - q.silent.f1});
    const double threshold = TuneThreshold(null_candidates);
    const AnswerScore given = MeanAt(0);
    const AnswerScore tuned = MeanAt(threshold);  // It has seen the answers, so it flatters.
    return {{"exact_match", given.exact_match},
            {"f1", given.f1},
            {"best_exact_match", tuned.exact_match},
            {"best_f1", tuned.f1},
            {"no_answer_threshold", threshold},
            {"untuned_exact_match", given.exact_match},
            {"untuned_f1", given.f1}};
  }

 private:
  struct Question {
    double doubt;
    AnswerScore answered, silent;
  };

  AnswerScore MeanAt(double threshold) const {
    AnswerScore sum;
    for (const Question& question : questions_) {
      const AnswerScore& score = question.doubt > threshold ? question.silent : question.answered;
      sum.exact_match += score.exact_match;
      sum.f1 += score.f1;
    }
    const auto count = static_cast<double>(questions_.size());
    return {sum.exact_match / count, sum.f1 / count};
  }

  bool may_abstain_;
  std::vector<Question> questions_;
};

}  // namespace

std::unique_ptr<TaskScorer> TaskScorer::For(const TaskInfo& task, std::optional<int> positive) {
  switch (SpecOf(task.task()).head) {
    case HEAD_NUMBER:
      return std::make_unique<NumberCard>();
    case HEAD_SPAN:
      return std::make_unique<AnswerCard>(task.task() == TASK_SQUAD2);
    default:
      return std::make_unique<ClassCard>(task, positive);
  }
}

}  // namespace drover
