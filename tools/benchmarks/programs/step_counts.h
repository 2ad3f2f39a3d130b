// Counts the launches, memory traffic and FLOPs of a GPU training step, without a GPU.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "common/job/job.pb.h"

namespace drover {

// Describes a training step of one micro-batch in bf16, as in the GPU rows of tools/bench.
struct Workload {
  const char* name;
  const char* preset;
  const char* teacher;  // The teacher's preset in distillation, and otherwise null.
  int length;
  int examples;
  Head head = HEAD_MASKED_LM;
};

std::span<const Workload> Workloads();

// The work that one training step gives a GPU.
struct StepCounts {
  int64_t launches = 0;  // Counts fused kernels, LibTorch operators and cuBLAS calls.
  int64_t uploads = 0;
  int64_t host_waits = 0;
  double bytes = 0;  // Bytes read and written outside GEMMs and attention.
  double gemm_flops = 0;
  double attention_flops = 0;
};

// Runs Trainer::Step on the workload as a dry run on the CPU, and returns what it counted.
StepCounts CountStep(const Workload& workload);

}  // namespace drover
