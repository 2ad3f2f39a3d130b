// Tests of collectives and of distributed steps. They run on one rank under Bazel, and on three
// ranks from tests/e2e/test_workers.py.
#include <ATen/Parallel.h>
#include <ATen/ops/arange.h>

#include <set>

#include "cluster/collective/pair_probe.h"
#include "optim/loss_scale.h"
#include "tests/trainer/test_world.h"
#include "tests/trainer/tiny_model.h"
#include "trainer/trainer.h"

namespace drover {
namespace {

class RanksTest : public testing::Test {
 protected:
  explicit RanksTest(at::ScalarType dtype = at::kFloat) : tiny_({.dtype = dtype}) {
    at::set_num_threads(1);
  }

  // Takes one step on this rank's part of `examples`. With `overflow`, only the last rank gets an
  // infinite gradient.
  absl::StatusOr<StepReport> Step(const std::vector<Example>& examples, bool overflow = false) {
    const Range share =
        EvenSplit({.begin = 0, .end = std::ssize(examples)}, world_.rank(), world_.size());
    return trainer_.Step(
        ++step_, PackAll(std::span(examples).subspan(share.begin, share.size()), 2, 1),
        tiny_.Counts(PackAll(examples, 100, 1)), [&](TimeCategory next, size_t) {
          if (overflow && next == TIME_CATEGORY_COMPUTE && world_.rank() == world_.size() - 1) {
            tiny_.model.parameters.gradients()[3] = INFINITY;
          }
        });
  }

  const at::Tensor& weights() const { return tiny_.model.parameters.weights(); }

  World& world_ = TheWorld();
  const Job job_ = JobFrom(R"(
model: {num_hidden_layers: 3}
optimizer: {max_skipped_steps: 2}
phases: [{steps: 2, learning_rate: 0.01}, {steps: 99, learning_rate: 0.01, restart_bias_correction: true}])");
  TinyModel tiny_;
  const std::unique_ptr<Collective> collective_ = OrDie(MakeCollective(world_, at::kCPU));
  Trainer trainer_{job_, tiny_.model, tiny_.objective, world_, *collective_};
  int64_t step_ = 0;
};

TEST_F(RanksTest, SumsABufferOfSeveralMessages) {
  const at::Tensor expected = at::arange(2'500'001, at::kFloat);
  const at::Tensor values = expected.mul(world_.rank() + 1);
  ASSERT_OK(collective_->AllReduceSum(values));
  EXPECT_TRUE(values.equal(expected.mul(world_.size() * (world_.size() + 1) / 2)));
}

TEST_F(RanksTest, CountsItsAllReduces) {
  for (int i = 0; i < 3; ++i) collective_->Start(at::arange(5, at::kLong));
  EXPECT_EQ(collective_->counts()->queued, 3);
  ASSERT_OK(collective_->Wait());
  EXPECT_EQ(collective_->counts()->finished, 3);
}

TEST_F(RanksTest, AnElementTypeThatItDoesNotKnowIsAnErrorAndIsLeftAlone) {
  const at::Tensor values = at::arange(8, at::kBFloat16);
  EXPECT_THAT(collective_->AllReduceSum(values).message(), testing::HasSubstr("type BFloat16"));
  EXPECT_TRUE(values.equal(at::arange(8, at::kBFloat16)));
}

TEST_F(RanksTest, EveryLinkOfAHealthyWorldIsProbedAndNoneIsSuspect) {
  const auto ranks = OrDie(ProbeLinks(world_, at::kCPU, {}, /*seconds=*/600, [](int) {}));
  const int neighbours = (world_.rank() > 0 ? 1 : 0) + (world_.rank() + 1 < world_.size() ? 1 : 0);
  EXPECT_EQ(ranks[world_.rank()].probed, neighbours);
  EXPECT_EQ(OrDie(SuspectRank(ranks)), std::nullopt);
}

// Returns the probe results of a chain of one-rank nodes, in which the `broken` ranks reach no
// peer.
std::vector<LinkResults> ProbedChain(int nodes, const std::set<int>& broken) {
  std::vector<LinkResults> ranks(nodes);
  for (int rank = 0; rank < nodes; ++rank) {
    ranks[rank].host = absl::StrCat("n", rank);
    for (const int peer : {rank - 1, rank + 1}) {
      if (peer < 0 || peer >= nodes) continue;
      ++ranks[rank].probed;
      if (broken.contains(rank) || broken.contains(peer)) ranks[rank].unreachable.push_back(peer);
    }
  }
  return ranks;
}

TEST(SuspectRankTest, IsTheBrokenNodeWhereverItStands) {
  for (int nodes = 3; nodes <= 6; ++nodes) {
    for (int broken = 0; broken < nodes; ++broken) {
      EXPECT_EQ(OrDie(SuspectRank(ProbedChain(nodes, {broken}))), broken) << nodes;
    }
  }
  // With a single link, the probe cannot tell which end is broken.
  EXPECT_EQ(OrDie(SuspectRank(ProbedChain(2, {0}))), 1);
  EXPECT_EQ(OrDie(SuspectRank(ProbedChain(8, {1, 5}))), 5);
}

TEST(SuspectRankTest, ANetworkThatIsDownIsNoNodesFault) {
  EXPECT_THAT(SuspectRank(ProbedChain(4, {0, 1, 2, 3})).status().message(),
              testing::HasSubstr("the cause is the network"));
}

// A single-rank collective whose QueueWait succeeds, as NCCL's does. It records the order of the
// host's calls.
class QueueingCollective final : public Collective {
 public:
  bool QueueWait() override { return true; }
  absl::Status Wait() override {
    calls.emplace_back("wait");
    return absl::OkStatus();
  }
  absl::Status Close() override { return absl::OkStatus(); }
  std::string_view name() const override { return "queue"; }

  std::vector<std::string> calls;

 private:
  void Enqueue(const at::Tensor& /*values*/) override {}
  void Fail(const absl::Status& status) override { ADD_FAILURE() << status; }
};

TEST_F(RanksTest, WithAStreamTheUpdateAndTheNextSyncPrecedeTheHostWait) {
  World alone;
  const std::vector<Batch> batches = PackAll(UnevenExamples(7), 2, 1);
  const auto step = [&](TinyModel& tiny, Collective& collective,
                        const std::function<void()>& while_waiting) {
    Trainer trainer(job_, tiny.model, tiny.objective, alone, collective);
    return OrDie(
        trainer.Step(1, batches, tiny.Counts(batches), [](TimeCategory, size_t) {}, while_waiting));
  };
  TinyModel plain;
  const StepReport expected = step(plain, *OrDie(MakeCollective(alone, at::kCPU)), [] {});

  QueueingCollective queue;
  const StepReport report = step(tiny_, queue, [&] {
    queue.calls.emplace_back("while_waiting");
    EXPECT_TRUE(weights().equal(plain.model.parameters.weights()));
  });
  EXPECT_THAT(queue.calls, testing::ElementsAre("while_waiting", "wait"));
  EXPECT_EQ(report.loss(), expected.loss());
  EXPECT_EQ(report.grad_norm(), expected.grad_norm());
}

TEST_F(RanksTest, AllSkipAStepThatOverflowsOnOneAndThenGoOn) {
  const at::Tensor before = weights().clone();
  EXPECT_TRUE(OrDie(Step(UnevenExamples(7), /*overflow=*/true)).skipped());
  EXPECT_TRUE(weights().equal(before));
  EXPECT_TRUE(trainer_.moments().second.eq(0).all().item<bool>());

  EXPECT_FALSE(OrDie(Step(UnevenExamples(7))).skipped());
  EXPECT_FALSE(weights().equal(before));
  EXPECT_EQ(trainer_.state().updates(), 1);
  const std::string own =
      ChecksumOf(AsBytes(std::span(weights().data_ptr<float>(), weights().numel())));
  EXPECT_THAT(OrDie(world_.AllGather(own)), testing::Each(own));
}

TEST_F(RanksTest, AllStopAfterTooManySkipsInARow) {
  for (const bool overflow : {true, true, false, true, true}) {
    ASSERT_OK(Step(UnevenExamples(7), overflow).status());
  }
  EXPECT_THAT(Step(UnevenExamples(7), true).status().message(),
              testing::HasSubstr("3 steps in a row"));
}

TEST_F(RanksTest, RanksWithoutTargetsOrExamplesStillTakeTheStep) {
  EXPECT_GT(OrDie(Step(UnevenExamples(2))).loss(), 1);  // Only the last rank has a target.
  const StepReport empty = OrDie(Step(UnevenExamples(1)));
  EXPECT_EQ(empty.loss(), 0);
  EXPECT_EQ(empty.grad_norm(), 0);
  EXPECT_TRUE(weights().isfinite().all().item<bool>());
}

class Fp16RanksTest : public RanksTest {
 protected:
  Fp16RanksTest() : RanksTest(at::kHalf) {}
};

TEST_F(Fp16RanksTest, AScaleThatIsFarTooHighComesDownWithoutCountingAsDivergence) {
  trainer_.state().set_loss_scale(0x1p30);
  const at::Tensor before = weights().clone();
  StepReport report = OrDie(Step(UnevenExamples(7)));
  for (double scale = 0x1p30; report.skipped(); scale /= 2) {
    ASSERT_TRUE(report.overflowed());
    ASSERT_EQ(report.loss_scale(), scale);
    EXPECT_TRUE(weights().equal(before));
    report = OrDie(Step(UnevenExamples(7)));
  }
  EXPECT_GT(step_, 5);
  EXPECT_GT(report.loss_scale(), 1000);

  TinyModel exact;
  const std::vector<Batch> whole = PackAll(UnevenExamples(7), 7, 1);
  exact.objective.AddGradients(whole[0], exact.Counts(whole), {});
  const auto norm = exact.model.parameters.gradients().norm().item<double>();
  EXPECT_NEAR(report.grad_norm(), norm, 0.01 * norm);
}

TEST_F(Fp16RanksTest, TheScaleDoublesAfterARunOfGoodSteps) {
  trainer_.state().set_loss_scale(64);
  trainer_.state().set_steps_at_loss_scale(LossScale::kGrowthInterval - 2);
  for (const double scale : {64, 64, 128, 128}) {
    EXPECT_EQ(OrDie(Step(UnevenExamples(7))).loss_scale(), scale);
  }
}

TEST_F(Fp16RanksTest, OverflowsThatNoScaleCuresStopTheRun) {
  trainer_.state().set_loss_scale(4);
  for (const bool overflowed : {true, true, false, false}) {
    EXPECT_EQ(OrDie(Step(UnevenExamples(7), /*overflow=*/true)).overflowed(), overflowed);
  }
  EXPECT_TRUE(IsDiverged(Step(UnevenExamples(7), true).status()));
}

TEST_F(RanksTest, APhaseCanRestartBiasCorrection) {
  for (const int updates : {1, 2, 1, 2}) {
    ASSERT_OK(Step(UnevenExamples(4)).status());
    EXPECT_EQ(trainer_.state().updates(), updates);
  }
}

}  // namespace
}  // namespace drover
