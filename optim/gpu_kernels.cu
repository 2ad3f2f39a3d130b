#include "device/launch.cuh"
#include "optim/exact_sum_gpu.h"
#include "optim/update_gpu.h"

namespace drover {

DROVER_COMPILE_FOR_GPU(GradientSquaresKernel);
DROVER_COMPILE_FOR_GPU(DirectionKernel);
DROVER_COMPILE_FOR_GPU(TrustRatioKernel);
DROVER_COMPILE_FOR_GPU(DescendKernel);
DROVER_COMPILE_FOR_GPU(TakeTermKernel);
DROVER_COMPILE_FOR_GPU(TakeSumKernel);

}  // namespace drover
