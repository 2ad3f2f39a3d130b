// CPU stand-ins for the LibTorch operators that exist only for CUDA.
#pragma once

namespace drover {

// Registers slow CPU implementations of flash attention, memory-efficient attention and 16-bit
// GEMMs with an fp32 result, so that the GPU backends run under Compute::emulate_gpu. They reject
// the arguments that the CUDA operators reject or mishandle. Idempotent and thread-safe.
void RegisterCudaOperatorsOnCpu();

}  // namespace drover
