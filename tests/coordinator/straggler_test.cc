#include "coordinator/health/straggler.h"

#include <vector>

#include "tests/support.h"

namespace drover {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class StragglerTest : public testing::Test {
 protected:
  // Replaces the workers with one for each throughput, numbered from rank 0.
  void SetThroughputs(const std::vector<double>& tokens_per_second) {
    status_.clear_workers();
    for (const double throughput : tokens_per_second) {
      WorkerStatus& worker = *status_.add_workers();
      worker.set_rank(status_.workers_size() - 1);
      worker.set_tokens_per_second(throughput);
    }
  }

  std::vector<int> Stragglers() const {
    return Ranks(FindStragglers(status_, timeouts_).stragglers);
  }
  std::vector<int> Silent() const { return Ranks(FindStragglers(status_, timeouts_).silent); }

  RunStatus status_;
  TimeoutConfig timeouts_;

 private:
  static std::vector<int> Ranks(const std::vector<const WorkerStatus*>& workers) {
    std::vector<int> ranks;
    ranks.reserve(workers.size());
    for (const WorkerStatus* worker : workers) ranks.push_back(worker->rank());
    return ranks;
  }
};

TEST_F(StragglerTest, RanksUnderSeventyPercentOfTheMedianAreListedSlowestFirst) {
  SetThroughputs({69, 100, 71, 5000, 20, 100, 100});
  EXPECT_THAT(Stragglers(), ElementsAre(4, 0));
  EXPECT_EQ(FindStragglers(status_, timeouts_).median_tokens_per_second, 100);
}

TEST_F(StragglerTest, OneOfTwoRanksCanBeAStraggler) {
  SetThroughputs({100, 60});
  EXPECT_THAT(Stragglers(), ElementsAre(1));
}

TEST_F(StragglerTest, RanksWithoutAThroughputAreNotStragglersAndDoNotLowerTheMedian) {
  EXPECT_THAT(Stragglers(), IsEmpty());
  SetThroughputs({0, 0});
  EXPECT_THAT(Stragglers(), IsEmpty());
  SetThroughputs({0, 0, 0, 100, 60});
  EXPECT_THAT(Stragglers(), ElementsAre(4));
}

TEST_F(StragglerTest, ARankIsSilentAfterFiveSecondsOrHalfItsDeadline) {
  SetThroughputs({100, 0, 100});
  status_.mutable_workers(0)->set_silent_seconds(1.9);
  status_.mutable_workers(1)->set_silent_seconds(5.1);
  status_.mutable_workers(2)->set_silent_seconds(4.9);
  EXPECT_THAT(Silent(), ElementsAre(1));
  timeouts_.set_silence_seconds(4);
  EXPECT_THAT(Silent(), ElementsAre(1, 2));
}

}  // namespace
}  // namespace drover
