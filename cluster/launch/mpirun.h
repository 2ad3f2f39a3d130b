#pragma once

#include <optional>
#include <string_view>

#include "cluster/launch/process.h"

namespace drover {

// Runs `copies` of `program` on this machine as one MPI job.
CommandLine MpirunCommand(int copies, const CommandLine& program);

// The rank that mpirun's output blames for ending the job, if it names one.
std::optional<int> RankBlamedByMpirun(std::string_view output);

}  // namespace drover
