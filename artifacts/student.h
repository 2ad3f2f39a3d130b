// What a student inherits from its teacher.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/job/job.pb.h"

namespace drover {

// Whether a block of one computes the same in the other.
bool BlocksFit(const ModelConfig& student, const ModelConfig& teacher);

// A teacher's layer for each of the student's, evenly spaced from the first.
std::vector<int> EvenlySpacedLayers(const ModelConfig& student, const ModelConfig& teacher);

// The teacher's width, if the cosine loss needs the student's states projected to it. Else 0.
int BridgeSize(const Job& job);

// From the name of each student tensor that starts as a copy to that of the teacher's. Layer i
// copies the teacher's layers[i], and a shared block goes by its first use. Outside the blocks, a
// part is copied where the widths agree. A table may take the first rows of a longer one.
std::map<std::string, std::string> InheritedTensors(const ModelConfig& student,
                                                    const DistillConfig& distill);

}  // namespace drover
