// Tests the estimate of a run's time left.
#include "coordinator/reporting/eta.h"

#include "gtest/gtest.h"

namespace drover {
namespace {

TEST(EtaTest, LaterStepsCountByTheirTokensAndLayers) {
  Job job;
  job.mutable_model()->set_num_hidden_layers(4);
  for (const int length : {8, 24}) {
    Phase& phase = *job.add_phases();
    phase.set_steps(10);
    phase.set_length(length);
    phase.set_global_batch(2);
  }
  EXPECT_DOUBLE_EQ(SecondsLeft(job, 4, 1), 6 + 30);
  job.mutable_phases(0)->set_num_hidden_layers(2);
  EXPECT_DOUBLE_EQ(SecondsLeft(job, 4, 1), 6 + 60);
}

}  // namespace
}  // namespace drover
