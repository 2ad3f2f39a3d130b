// The published measures of the tasks, as fractions. One that is undefined is 0.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace drover {

// How often each class was the right one, was guessed, and was both.
class Confusion {
 public:
  explicit Confusion(int classes) : right_(classes), guessed_(classes), both_(classes) {}

  void Add(int right, int guessed);

  double Accuracy() const;
  double F1(int of_class) const;
  double MacroF1() const;  // The mean over the classes that were right or guessed at least once.
  double Matthews() const;

 private:
  double total_ = 0;
  std::vector<double> right_, guessed_, both_;
};

double Pearson(std::span<const double> a, std::span<const double> b);
double Spearman(std::span<const double> a, std::span<const double> b);

// SQuAD's comparison of an answer's words with those of the nearest right answer.
struct AnswerScore {
  double exact_match = 0;
  double f1 = 0;
};

// Where there is no right answer, only an empty one scores.
AnswerScore ScoreAnswer(std::string_view answer, std::span<const std::string_view> right_answers);

}  // namespace drover
