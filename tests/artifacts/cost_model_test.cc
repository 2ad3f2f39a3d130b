#include "artifacts/cost_model.h"

#include "artifacts/families/presets.h"
#include "artifacts/tensor_layout.h"
#include "tests/support.h"

namespace drover {
namespace {

TEST(CostModelTest, ATeacherInBf16HasNoFp32Matrices) {
  Job alone;
  *alone.mutable_model() = *FindPreset("distilbert");
  Job taught = alone;
  *taught.mutable_distill()->mutable_teacher_model() = *FindPreset("bert-base");
  const auto bytes_per_parameter = [&](int element_bytes) {
    const DeviceMemory device{.element_bytes = element_bytes};
    const int64_t bytes =
        EstimateMemory(taught, device, 1).state - EstimateMemory(alone, device, 1).state;
    return static_cast<double>(bytes) /
           static_cast<double>(ParameterCount(taught.distill().teacher_model()));
  };
  EXPECT_EQ(bytes_per_parameter(4), 4);
  EXPECT_NEAR(bytes_per_parameter(2), 2.87, 0.02);  // The embeddings are 22% of BERT-base.
}

}  // namespace
}  // namespace drover
