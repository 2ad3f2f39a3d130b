#include "trainer/tasks/class_report.h"

#include <algorithm>
#include <set>
#include <span>

namespace drover {
namespace {

constexpr size_t kConfusionsListed = 10;

}  // namespace

MatchCounts& MatchCounts::operator+=(const MatchCounts& other) {
  labelled += other.labelled;
  predicted += other.predicted;
  correct += other.correct;
  return *this;
}

Json ClassReport::ToJson() const {
  Json::object_t by_class;
  std::set<std::string> listed;
  for (const std::string& name : classes_) {
    const auto found = counts_.find(name);
    if (found == counts_.end() || !listed.insert(name).second) continue;
    const MatchCounts& counts = found->second;
    by_class.emplace_back(name, Json{{"precision", counts.Precision()},
                                     {"recall", counts.Recall()},
                                     {"f1", counts.F1()},
                                     {"support", static_cast<int64_t>(counts.labelled)}});
  }
  std::vector<std::pair<std::pair<std::string, std::string>, int64_t>> sorted(confusions_.begin(),
                                                                              confusions_.end());
  std::ranges::stable_sort(sorted, {}, [](const auto& confusion) { return -confusion.second; });
  Json confusions = Json::array();
  for (const auto& [classes, count] :
       std::span(sorted).first(std::min(sorted.size(), kConfusionsListed))) {
    confusions.push_back(
        {{"label", classes.first}, {"prediction", classes.second}, {"count", count}});
  }
  return {{"by_class", std::move(by_class)}, {"confusions", std::move(confusions)}};
}

}  // namespace drover
