#pragma once

namespace drover {

// LibTorch has flash attention, memory-efficient attention and GEMMs with an fp32 result only for
// CUDA. This registers slow CPU forms of them, so that the code that calls them runs under
// Compute::emulate_gpu. They refuse the arguments that the CUDA forms refuse or get wrong. It may
// be called any number of times, from any thread.
void RegisterCudaOperatorsOnCpu();

}  // namespace drover
