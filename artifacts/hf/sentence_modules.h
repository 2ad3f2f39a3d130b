// Reads and writes the files that sentence-transformers adds to a Transformers folder:
// modules.json, which lists the steps from a text to its embedding, and the settings of each step.
#pragma once

#include <string>
#include <vector>

#include "artifacts/checkpoint/stored_tensor.h"
#include "artifacts/hf/tensor_names.h"
#include "common/files.h"
#include "common/job/job.pb.h"

namespace drover {

inline constexpr const char* kSentenceModulesFile = "modules.json";
// The subfolder in which an export has its projection.
inline constexpr const char* kProjectionFolder = "2_Dense";

inline bool HasSentenceModules(const Path& folder) { return Exists(folder / kSentenceModulesFile); }

// Returns the relative paths of the files that the modules listed in `folder` may have.
std::vector<std::string> SentenceModuleFiles(const Path& folder);

// Reads the settings of the modules. They must be an encoder, a pooling, and perhaps a linear layer
// and a normalisation. Anything that Drover would compute differently is an error.
absl::StatusOr<EmbeddingConfig> ReadEmbeddingConfig(const Path& folder);

// Returns the weight and the bias of that linear layer under Drover's names, or nothing if there is
// none. The encoder has the width `hidden_size`.
absl::StatusOr<StoredTensors> ReadProjection(const Path& folder, int hidden_size);

// Returns the length at which sentence-transformers cuts texts off, or 0 if `folder` gives none.
int ReadSentenceLength(const Path& folder);

// Prints the prompts that the model offers by name. Drover applies only a default one by itself.
void SayNamedPrompts(const Path& folder);

// Writes the modules' settings into `folder`. If `original` is not empty, it is the folder that the
// model was read from, whose named prompts and similarity function are kept.
absl::Status WriteSentenceModules(const Path& folder, const ModelConfig& model, int length,
                                  const Path& original);

// Returns the tensors of the model's projection, under the names that sentence-transformers uses.
std::vector<HfTensor> ProjectionTensors(const ModelConfig& model);

}  // namespace drover
