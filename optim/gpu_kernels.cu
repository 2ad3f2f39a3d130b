// Lists the optimizer's GPU kernels for nvcc to compile. A kernel that is missing here fails to
// link in the CUDA build.
#include "device/launch.cuh"
#include "optim/exact_sum_gpu.h"
#include "optim/update_gpu.h"

namespace drover::gpu {

DROVER_COMPILE_FOR_GPU(GradientSquaresKernel);
DROVER_COMPILE_FOR_GPU(DirectionKernel);
DROVER_COMPILE_FOR_GPU(TrustRatioKernel);
DROVER_COMPILE_FOR_GPU(ApplyUpdateKernel);
DROVER_COMPILE_FOR_GPU(AddTermKernel);
DROVER_COMPILE_FOR_GPU(ExtractSumKernel);

}  // namespace drover::gpu
