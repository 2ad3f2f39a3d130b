#include "coordinator/run/worker_list.h"

#include <algorithm>
#include <map>
#include <utility>

#include "common/manifest_io.h"
#include "coordinator/run/run_status.h"

namespace drover {
namespace {

constexpr int kMaxWorkersInStatus = 128;
constexpr int kWorkersInAbridgedStatus = 32;
// The list is rewritten at this rate, which comes to about 170 kB a second.
constexpr double kListedWorkersPerSecond = 512;

}  // namespace

void WorkerListWriter::Abridge(const RunDir& run, RunStatus& status) {
  const int count = status.workers_size();
  if (count <= kMaxWorkersInStatus) return;
  // The list grows while the workers join, and is then written more often.
  const double interval = count == written_workers_ ? count / kListedWorkersPerSecond : 2;
  if (status.attempt() != written_attempt_ || since_written_.seconds() >= interval) {
    RunStatus list;
    list.set_format_version(kStatusFormatVersion);
    list.set_attempt(status.attempt());
    *list.mutable_workers() = status.workers();
    WriteFileWithoutSync(run.workers(), ToJson(list, /*with_zeros=*/true)).IgnoreError();
    written_attempt_ = status.attempt();
    written_workers_ = count;
    since_written_.Lap();
  }
  auto& workers = *status.mutable_workers();
  std::partial_sort(workers.begin(), workers.begin() + kWorkersInAbridgedStatus, workers.end(),
                    [](const WorkerStatus& first, const WorkerStatus& second) {
                      return first.silent_seconds() > second.silent_seconds();
                    });
  workers.DeleteSubrange(kWorkersInAbridgedStatus, count - kWorkersInAbridgedStatus);
  status.set_is_abridged(true);
}

RunStatus WithAllWorkers(const RunDir& run, RunStatus status) {
  if (!status.is_abridged() || status.workers().empty()) return status;
  auto list = ReadManifest<RunStatus>(run.workers(), kStatusFormatVersion);
  if (!list.ok() || list->attempt() != status.attempt()) return status;
  // No other worker has been silent for as long as the last one that the status lists.
  const double max_silence = status.workers().rbegin()->silent_seconds();
  std::map<int, WorkerStatus> by_rank;
  for (WorkerStatus& worker : *list->mutable_workers()) {
    worker.set_silent_seconds(std::min(worker.silent_seconds(), max_silence));
    by_rank[worker.rank()].Swap(&worker);
  }
  for (const WorkerStatus& worker : status.workers()) by_rank[worker.rank()] = worker;
  status.clear_workers();
  for (auto& [rank, worker] : by_rank) *status.add_workers() = std::move(worker);
  status.set_is_abridged(false);
  return status;
}

}  // namespace drover
