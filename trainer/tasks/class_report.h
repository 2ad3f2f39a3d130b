// The scores of each class, and the commonest confusions, for results.json.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "common/json.h"

namespace drover {

// What a confusion has in place of a class, on the side where there was none.
inline constexpr const char* kNoClass = "(none)";

// How often something was in the labels, in the predictions, and in both.
struct MatchCounts {
  double labelled = 0;
  double predicted = 0;
  double correct = 0;

  MatchCounts& operator+=(const MatchCounts& other);

  // Each is 0 where it is undefined.
  double Precision() const { return predicted > 0 ? correct / predicted : 0; }
  double Recall() const { return labelled > 0 ? correct / labelled : 0; }
  double F1() const { return correct > 0 ? 2 * correct / (labelled + predicted) : 0; }
};

class ClassReport {
 public:
  // The report lists `classes` in this order.
  explicit ClassReport(std::vector<std::string> classes) : classes_(std::move(classes)) {}

  void Add(const std::string& name, const MatchCounts& counts) { counts_[name] += counts; }
  void AddConfusion(const std::string& label, const std::string& prediction) {
    ++confusions_[{label, prediction}];
  }

  // Returns an object with `by_class`, for the classes that occurred, and `confusions`.
  Json ToJson() const;

 private:
  std::vector<std::string> classes_;
  std::map<std::string, MatchCounts> counts_;
  std::map<std::pair<std::string, std::string>, int64_t> confusions_;
};

}  // namespace drover
