#include <ATen/ops/zeros.h>

#include "tests/trainer/tensors.h"
#include "tests/trainer/tiny_model.h"
#include "trainer/objective/distillation.h"
#include "trainer/objective/metric_accumulator.h"

namespace drover {
namespace {

// Leaves the step's gradient in the model, and returns its loss.
double Backward(TinyModel& tiny, std::span<const Batch> batches) {
  const std::vector<uint64_t> counts = tiny.Counts(batches);
  tiny.model.parameters.gradients().zero_();
  const at::Tensor sums = at::zeros({std::ssize(counts)}, at::kDouble);
  for (const Batch& batch : batches) sums.add_(tiny.objective.AddGradients(batch, counts, {}));
  MetricAccumulator tally(tiny.objective);
  tally.Add({sums.const_data_ptr<double>(), counts.size()}, counts);
  return tally.Loss();
}

at::Tensor Gradient(const Compute& compute, int examples, int micro_batch,
                    uint64_t dropout_key = 1) {
  TinyModel tiny(compute);
  Backward(tiny, PackAll(UnevenExamples(examples), micro_batch, dropout_key));
  return tiny.model.parameters.gradients();
}

// Transformers checks the gradient without dropout. This covers dropout, whose masks are our own.
TEST(ModelTest, EveryGradientIsTheSlopeOfTheLossWithDropoutOn) {
  const std::vector<Batch> batches = PackAll(UnevenExamples(6), 4, 1);
  for (const Sharing sharing : {SHARING_ALL, SHARING_ATTENTION, SHARING_FFN, SHARING_NONE}) {
    TinyModel tiny({}, sharing);
    Backward(tiny, batches);
    const at::Tensor gradients = tiny.model.parameters.gradients().clone();
    for (const TensorSpec& spec : tiny.model.parameters.specs()) {
      if (spec.name.ends_with("key.bias")) continue;  // Its true gradient is zero.
      const at::Tensor gradient = gradients.narrow(0, spec.offset, spec.size());
      const at::Tensor weight = tiny.model.parameters.weights().narrow(0, spec.offset, spec.size());
      const auto norm = gradient.norm().item<double>();
      constexpr double kStep = 0.01;
      weight.add_(gradient, kStep / norm);
      const double above = Backward(tiny, batches);
      weight.sub_(gradient, 2 * kStep / norm);
      const double below = Backward(tiny, batches);
      weight.add_(gradient, kStep / norm);
      EXPECT_NEAR((above - below) / (2 * kStep), norm, (0.01 * norm) + 5e-5) << spec.name;
    }
  }
}

TEST(ModelTest, TheGradientDoesNotDependOnTheMicroBatch) {
  const at::Tensor whole = Gradient({}, 8, 8);
  for (const int micro_batch : {1, 2, 3, 4}) {
    EXPECT_TRUE(IsClose(Gradient({}, 8, micro_batch), whole, 1e-5)) << micro_batch;
  }
  EXPECT_FALSE(IsClose(Gradient({}, 8, 8, /*dropout_key=*/2), whole, 0.1));
}

TEST(ModelTest, TargetsBeyondOneChunkOfLogitsAreScoredAlike) {
  ASSERT_GT(Pack(UnevenExamples(120), 1).target_ids.size(), 512U);
  EXPECT_TRUE(IsClose(Gradient({}, 120, 120), Gradient({}, 120, 10), 1e-5));
}

TEST(ModelTest, ReferenceKernelsGiveTheSameGradient) {
  const at::Tensor fast = Gradient({}, 8, 3);
  EXPECT_TRUE(IsClose(Gradient({.reference = true}, 8, 3), fast, 1e-5));
  EXPECT_TRUE(IsClose(Gradient({.dtype = at::kBFloat16, .reference = true}, 8, 3), fast, 0.04));
}

TEST(ModelTest, ABatchWithoutAnyTargetHasNoLossAndNoGradient) {
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16}) {
    TinyModel tiny({.dtype = dtype});
    EXPECT_EQ(Backward(tiny, PackAll(UnevenExamples(1), 1, 1)), 0);
    EXPECT_TRUE(tiny.model.parameters.gradients().eq(0).all().item<bool>());
  }
}

TEST(ModelTest, ScoringIgnoresDropout) {
  TinyModel tiny;
  const std::vector<Example> examples = UnevenExamples(4);
  EXPECT_TRUE(
      tiny.objective.Score(Pack(examples, 1)).equal(tiny.objective.Score(Pack(examples, 2))));
}

TEST(MetricAccumulatorTest, MeansAreOverAllBatchesAndLeaveOutWhatWasNeverCounted) {
  TinyModel tiny;
  const auto tally_of = [&](int examples, int micro_batch) {
    MetricAccumulator tally(tiny.objective);
    for (const Batch& batch : PackAll(UnevenExamples(examples), micro_batch, 0)) tally.Score(batch);
    return tally;
  };
  const std::map<std::string, double> whole = tally_of(8, 8).Means();
  EXPECT_NEAR(tally_of(8, 3).Loss(), whole.at("mlm_loss") + whole.at("pair_loss"), 1e-4);
  EXPECT_TRUE(tally_of(1, 1).Means().empty());
  EXPECT_EQ(tally_of(1, 1).Loss(), 0);
}

// A narrower student, with dropout, of a teacher that has dropout too.
at::Tensor StudentGradient(const Compute& compute, Positions positions, int examples,
                           int micro_batch) {
  const TinyModel teacher(compute);
  // No head size here is one for fused attention, whose dropout would differ.
  ModelConfig config = TinyModel::Config(SHARING_NONE, /*heads=*/4);
  config.set_hidden_size(16);
  config.set_bridge_size(teacher.model.config.hidden_size());
  Model student(config, compute);
  CHECK_OK(InitialiseWeights(student, {}, /*seed=*/2, {}).status());
  DistillConfig distill;
  distill.set_positions(positions);
  Distillation objective(student, teacher.model, distill, 4,
                         std::vector(TinyModel::kVocabulary, 3.0F));

  const at::Tensor before = teacher.model.parameters.rounded().clone();
  const std::vector<Batch> batches = PackAll(UnevenExamples(examples), micro_batch, 1);
  const std::vector<uint64_t> counts = TrainingCounts(objective, batches);
  for (const Batch& batch : batches) objective.AddGradients(batch, counts, {});
  EXPECT_TRUE(teacher.model.parameters.rounded().equal(before));
  EXPECT_FALSE(teacher.model.parameters.gradients().any().item<bool>());
  return student.parameters.gradients();
}

TEST(DistillationTest, TheGradientDependsOnNeitherTheChunksNorTheKernels) {
  for (const Positions positions : {POSITIONS_ALL, POSITIONS_MASKED}) {
    // One micro-batch has several chunks of logits, and the first of the small ones no target.
    const at::Tensor whole = StudentGradient({}, positions, 120, 120);
    EXPECT_TRUE(IsClose(StudentGradient({}, positions, 120, 1), whole, 1e-5));
    EXPECT_TRUE(IsClose(StudentGradient({.reference = true}, positions, 120, 50), whole, 1e-5));
    EXPECT_TRUE(IsClose(StudentGradient({.emulate_gpu = true}, positions, 120, 50), whole, 1e-5));
    EXPECT_TRUE(
        IsClose(StudentGradient({.dtype = at::kBFloat16}, positions, 120, 50), whole, 0.04));
  }
}

TEST(WeightsTest, AreDrawnFromATruncatedNormal) {
  ModelConfig config = TinyModel::Config(SHARING_ALL);
  config.set_vocab_size(20'000);
  Model model(config, {});
  ASSERT_OK(InitialiseWeights(model, {}, 1, {}).status());
  const at::Tensor drawn = model.parameters.Get("embeddings.word.weight").weight.div(0.2);
  EXPECT_NEAR(drawn.mean().item<double>(), 0, 0.01);
  EXPECT_NEAR(drawn.std().item<double>(), 0.8796, 0.005);  // Of a unit normal cut at 2.
  EXPECT_NEAR(drawn.abs().max().item<double>(), 2, 0.001);
}

TEST(WeightsTest, AFrozenModelInBf16KeepsNoFp32MatricesAndScoresTheSame) {
  for (const bool emulate_gpu : {false, true}) {
    const Compute compute{.dtype = at::kBFloat16, .emulate_gpu = emulate_gpu};
    TinyModel trainable(compute, SHARING_NONE);
    Model frozen(trainable.model.config, compute, Gradients::kNone);
    ASSERT_OK(InitialiseWeights(frozen, {}, /*seed=*/1, {}).status());
    EXPECT_LT(frozen.parameters.weights().numel(), frozen.parameters.rounded().numel() / 3);

    Pretraining objective(frozen, 4, std::vector(TinyModel::kVocabulary, 3.0F));
    const Batch batch = Pack(UnevenExamples(6), /*dropout_key=*/0);
    EXPECT_TRUE(objective.Score(batch).equal(trainable.objective.Score(batch)));
  }
}

TEST(WorkspaceTest, ReusesItsMemoryOnceItHasSeenThePeak) {
  Workspace workspace(at::kCPU);
  const auto take = [&](int64_t rows) {
    const Workspace::Scope scope(workspace);
    const at::Tensor first = workspace.New({rows, 7}, at::kFloat).fill_(1);
    workspace.New({rows, 3}, at::kBFloat16).fill_(2);
    EXPECT_TRUE(first.eq(1).all().item<bool>());
    return first;
  };
  const at::Tensor large = take(3'000'000);  // More than one block.
  const at::Tensor small = take(30);
  EXPECT_EQ(take(3'000'000).data_ptr(), large.data_ptr());
  EXPECT_EQ(small.data_ptr(), large.data_ptr());
}

}  // namespace
}  // namespace drover
