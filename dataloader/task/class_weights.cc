#include "dataloader/task/class_weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dataloader/task/tasks.h"

namespace drover {
namespace {

absl::StatusOr<std::vector<double>> CountClasses(const Dataset& data, Head head) {
  std::vector<double> counts(data.manifest().task().labels_size());
  for (int i = 0; i < data.info(Split::kTrain).shards_size(); ++i) {
    ASSIGN_OR_RETURN(const auto shard, data.OpenShard(Split::kTrain, i));
    for (const Target& target : shard->targets()) ++counts[target.id];
    if (head != HEAD_CLASSES) continue;
    for (const Label& label : shard->labels()) ++counts[label.index];
  }
  return counts;
}

}  // namespace

absl::StatusOr<std::vector<double>> BalanceClasses(const Dataset& data) {
  const TaskInfo& task = data.manifest().task();
  if (task.labels().empty()) {
    return BadInput("--weight-classes goes with a task of classes or tags. Leave it out.");
  }
  const Head head = SpecOf(task.task()).head;
  ASSIGN_OR_RETURN(const std::vector<double> counts, CountClasses(data, head));
  const auto examples = static_cast<double>(data.info(Split::kTrain).documents());
  std::vector<double> weights;
  for (const double count : counts) {
    // Tags and lists are so uneven that full weights would make the model guess rare classes
    // everywhere, so they get square roots.
    const double seen = std::max(1.0, count);
    weights.push_back(head == HEAD_MULTILABEL ? std::sqrt(std::max(1.0, (examples - seen) / seen))
                      : head == HEAD_TOKENS   ? 1 / std::sqrt(seen)
                                              : 1 / seen);
  }
  // A softmax's weights average 1 over the training set, so the loss keeps its size.
  const double mean = head == HEAD_MULTILABEL
                          ? 1
                          : std::inner_product(counts.begin(), counts.end(), weights.begin(), 0.0) /
                                std::accumulate(counts.begin(), counts.end(), 0.0);
  for (double& weight : weights) weight = std::max(1.0, std::round(1e4 * weight / mean)) / 1e4;
  return weights;
}

}  // namespace drover
