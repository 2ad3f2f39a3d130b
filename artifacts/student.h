// Decides which of a teacher's weights a distillation student starts from.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/job/job.pb.h"

namespace drover {

// Whether the student's blocks can start from the teacher's: they are of the same type, and no
// larger in any way. Heads with rotary positions must have the same size.
bool CanInheritBlocks(const ModelConfig& student, const ModelConfig& teacher);

// Returns the teacher's layer to copy for each student layer, evenly spaced from layer 0, or else
// the neighbour whose attention is local or global as the student's is.
std::vector<int> EvenlySpacedLayers(const ModelConfig& student, const ModelConfig& teacher);

// Returns the default number of relation heads: the largest that divides both models' hidden sizes
// and is at most MiniLM's choice, which is 48 for a base teacher and 64 for a large one.
int DefaultRelationHeads(const ModelConfig& student, const ModelConfig& teacher);

// Returns the output width of the "bridge", a linear layer that projects the student's hidden
// states to the teacher's width for the cosine loss. Returns 0 if the job needs no bridge.
int BridgeSize(const Job& job);

// Maps the name of each student tensor that starts as a copy to the name of the teacher's tensor.
// Student layer i copies the teacher's layer distill.layers(i), and shared weights are copied for
// the first layer that uses them. Outside the blocks, a module is copied unless the student's
// is wider. A narrower one takes a part (see loading/narrowing.h), and an embedding table may take
// some rows of a longer one.
std::map<std::string, std::string> InheritedTensors(const ModelConfig& student,
                                                    const DistillConfig& distill);

// Returns the settings with which a model that starts from `start` embeds texts. A student takes
// the form of its `teacher`'s embeddings, which may be null. What is `given` overrides both.
EmbeddingConfig ChooseEmbedding(const ModelConfig& start, const ModelConfig* teacher,
                                const EmbeddingConfig& given);

}  // namespace drover
