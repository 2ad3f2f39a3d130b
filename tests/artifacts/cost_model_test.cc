#include "artifacts/cost_model.h"

#include "artifacts/families/presets.h"
#include "artifacts/tensor_layout.h"
#include "tests/support.h"

namespace drover {
namespace {

TEST(CostModelTest, ATeacherInBf16HasNoFp32Matrices) {
  Job alone;
  *alone.mutable_model() = *FindPreset("distilbert");
  Job distilled = alone;
  *distilled.mutable_distill()->mutable_teacher_model() = *FindPreset("bert-base");
  const auto bytes_per_parameter = [&](int element_bytes) {
    const DeviceMemory device{.element_bytes = element_bytes};
    const int64_t bytes =
        EstimateMemory(distilled, device, 1).state - EstimateMemory(alone, device, 1).state;
    return static_cast<double>(bytes) /
           static_cast<double>(ParameterCount(distilled.distill().teacher_model()));
  };
  EXPECT_EQ(bytes_per_parameter(4), 4);
  EXPECT_NEAR(bytes_per_parameter(2), 2.87, 0.02);  // The embeddings are 22% of BERT-base.
}

TEST(CostModelTest, TheLastBlockCountsItsOutputOnlyAtMaskedPositions) {
  Job job;
  *job.mutable_model() = *FindPreset("bert-base");
  constexpr double kAttention = 768 * ((3 * 768) + (2 * 128));
  constexpr double kOutput = 768 * (768 + (2 * 3072));
  EXPECT_DOUBLE_EQ(FlopsPerToken(job, 128).blocks, 6 * ((12 * kAttention) + (11.15 * kOutput)));
}

TEST(CostModelTest, ActivationMemoryFollowsRecomputationAndDeferredGradients) {
  constexpr int64_t kHidden = 768;
  constexpr int64_t kIntermediate = 3072;
  constexpr int64_t kSaved = (8 * kHidden) + kIntermediate;
  constexpr int64_t kScratch = (4 * kHidden) + kIntermediate;
  const auto elements_per_token = [](const char* preset, bool recompute, bool has_peers) {
    Job job;
    *job.mutable_model() = *FindPreset(preset);
    job.set_recompute(recompute);
    const DeviceMemory device{.has_peers = has_peers};
    // At this many tokens, the memory of the logits has stopped growing.
    return (EstimateMemory(job, device, 10'001).activations -
            EstimateMemory(job, device, 10'000).activations) /
           4;
  };
  EXPECT_EQ(elements_per_token("bert-base", false, false), (12 * kSaved) + kScratch);
  EXPECT_EQ(elements_per_token("bert-base", false, true),
            (12 * kSaved) + (4 * kIntermediate) + kScratch);
  EXPECT_EQ(elements_per_token("albert-base", false, true),
            (12 * (kSaved + kIntermediate)) + kScratch);
  EXPECT_EQ(elements_per_token("albert-base", true, true),
            (12 * kHidden) + (2 * kSaved) + kScratch);
}

}  // namespace
}  // namespace drover
