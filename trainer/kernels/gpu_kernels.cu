#include "optim/grid/launch.cuh"
#include "trainer/kernels/activation_gpu.h"
#include "trainer/kernels/loss_gpu.h"
#include "trainer/kernels/norm_gpu.h"

namespace drover {

DROVER_COMPILE_FOR_GPU(ColumnSumsKernel);
DROVER_COMPILE_FOR_GPU(DropoutKernel);
DROVER_COMPILE_FOR_GPU(GeluForwardKernel);
DROVER_COMPILE_FOR_GPU(GeluBackwardKernel);
DROVER_COMPILE_FOR_GPU(NormForwardKernel);
DROVER_COMPILE_FOR_GPU(NormStatisticsKernel);
DROVER_COMPILE_FOR_GPU(NormBackwardKernel);
DROVER_COMPILE_FOR_GPU(CrossEntropyKernel);
DROVER_COMPILE_FOR_GPU(KlKernel);
DROVER_COMPILE_FOR_GPU(CosineKernel);

}  // namespace drover
