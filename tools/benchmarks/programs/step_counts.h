#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "common/job/job.pb.h"

namespace drover {

// A step of one micro-batch in bf16, as in the GPU rows of tools/bench.
struct Workload {
  const char* name;
  const char* preset;
  const char* teacher;  // A preset, or null.
  int length;
  int examples;
  Head head = HEAD_MASKED_LM;
};

std::span<const Workload> Workloads();

// What that step asks of a GPU.
struct StepCounts {
  int64_t launches = 0;  // Fused kernels, and calls of LibTorch's operators and of cuBLAS.
  int64_t uploads = 0;
  int64_t host_waits = 0;
  double bytes = 0;  // Read and written outside GEMMs and attention.
  double gemm_flops = 0;
  double attention_flops = 0;
};

// Takes the step with Trainer::Step, as a dry run on the CPU.
StepCounts CountStep(const Workload& workload);

}  // namespace drover
