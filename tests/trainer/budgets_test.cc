// What a GPU step may cost outside its GEMMs and attention. The counts do not depend on the
// machine.
#include "tests/support.h"
#include "tools/benchmarks/programs/step_counts.h"

namespace drover {
namespace {

// `gigabytes` is a little above the count, and the count may not be far below it: a counter that
// missed a kernel would then show, and a real gain lowers the budget.
void ExpectWithinBudget(std::string_view name, int launches, double gigabytes) {
  const auto workload = std::ranges::find(Workloads(), name, &Workload::name);
  ASSERT_NE(workload, Workloads().end());
  const StepCounts counts = CountStep(*workload);
  EXPECT_LE(counts.launches, launches);
  EXPECT_LE(counts.uploads, 16);
  EXPECT_EQ(counts.host_waits, 2);  // For the backward pass, and for the step's results.
  EXPECT_LE(counts.bytes / 1e9, gigabytes);
  EXPECT_GE(counts.bytes / 1e9, 0.95 * gigabytes);
}

TEST(BudgetTest, Pretraining) {
  ExpectWithinBudget("albert-xxlarge, length 512", 390, 150);
  ExpectWithinBudget("bert-base, length 128", 390, 36);
}

TEST(BudgetTest, Distillation) { ExpectWithinBudget("BERT-base to DistilBERT", 366, 39); }

TEST(BudgetTest, FineTuning) { ExpectWithinBudget("bert-base, 32 sentence pairs", 390, 6); }

}  // namespace
}  // namespace drover
