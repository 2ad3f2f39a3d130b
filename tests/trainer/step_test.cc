// Tests of whole passes and steps, on every backend and in every precision.
#ifdef DROVER_CUDA
#include <c10/cuda/CUDAFunctions.h>
#endif

#include "tests/trainer/backends.h"
#include "tests/trainer/tensors.h"
#include "tests/trainer/test_world.h"
#include "tests/trainer/tiny_model.h"
#include "trainer/checks/training_check.h"
#include "trainer/trainer.h"

namespace drover {
namespace {

constexpr int kHeads = 3;  // This gives a head size of 8, which flash attention supports.

class StepTest : public BackendTest {
 protected:
  void AddGradients(TinyModel& tiny, const PassOptions& options) const {
    tiny.objective.AddGradients(batches_[0], tiny.Counts(batches_), options);
  }

  at::Tensor Gradient(Sharing sharing, const PassOptions& options) const {
    TinyModel tiny(compute_, sharing, kHeads);
    AddGradients(tiny, options);
    return tiny.model.parameters.gradients();
  }

  const std::vector<Batch> batches_ = PackAll(UnevenExamples(6), 6, 1);
};

TEST_P(StepTest, AFewStepsFollowTheCpusReference) {
  const auto collective = OrDie(MakeCollective(TheWorld(), compute_.device));
  for (const Comparison& found : OrDie(CompareTraining(compute_, TheWorld(), *collective))) {
    EXPECT_LE(found.error(), found.tolerance()) << found.name();
  }
  ASSERT_OK(collective->Close());
}

TEST_P(StepTest, RecomputingGivesThePlainGradient) {
  for (const Sharing sharing : {SHARING_ALL, SHARING_NONE}) {
    EXPECT_TRUE(IsClose(Gradient(sharing, {.recompute = true}), Gradient(sharing, {}), 1e-5));
  }
}

TEST_P(StepTest, EachPartIsFinalWhenItsStageIsAnnouncedAndNotLongBefore) {
  for (const Sharing sharing : {SHARING_ALL, SHARING_ATTENTION, SHARING_FFN, SHARING_NONE}) {
    for (const bool recompute : {false, true}) {
      TinyModel tiny(compute_, sharing, kHeads);
      const GradientOrder order(tiny.model.config, /*defer=*/!recompute);
      const at::Tensor& gradients = tiny.model.parameters.gradients();
      std::vector<at::Tensor> by_stage;
      AddGradients(tiny, {.recompute = recompute, .order = &order, .on_stage = [&](int stage) {
                            EXPECT_EQ(stage, std::ssize(by_stage));
                            by_stage.push_back(gradients.clone());
                          }});
      EXPECT_TRUE(IsClose(gradients, Gradient(sharing, {}), 1e-5));

      int64_t elements = 0;
      for (const GradientOrder::Part& part : order.parts()) {
        const auto is_final = [&](int stage) {
          return Part(by_stage.at(stage), part.elements).equal(Part(gradients, part.elements));
        };
        EXPECT_TRUE(is_final(part.stage));
        EXPECT_TRUE(part.stage == 0 || !is_final(part.stage - 1));
        elements += part.elements.size();
      }
      EXPECT_EQ(elements, gradients.numel());
    }
  }
}

#ifdef DROVER_CUDA
TEST_P(StepTest, NothingInAPassOrAnUpdateWaitsForTheGpu) {
  TinyModel tiny(compute_, SHARING_ALL, kHeads);
  Optimizer optimizer({}, compute_, tiny.model.parameters);
  c10::cuda::warning_state().set_sync_debug_mode(c10::cuda::SyncDebugMode::L_ERROR);
  EXPECT_NO_THROW(AddGradients(tiny, {}));
  EXPECT_NO_THROW(optimizer.Update(0.01, 1));
  c10::cuda::warning_state().set_sync_debug_mode(c10::cuda::SyncDebugMode::L_DISABLED);
  EXPECT_TRUE(optimizer.PackOutcome().isfinite().all().item<bool>());
}
#endif

DROVER_TEST_EVERY_BACKEND(StepTest);

}  // namespace
}  // namespace drover
