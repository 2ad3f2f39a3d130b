// How Transformers' config.json describes a model's head.
#pragma once

#include <string>

#include "common/job/heads.h"
#include "common/json.h"

namespace drover {

// Such as BertForQuestionAnswering.
std::string HfClass(const ModelConfig& model);

// Adds a task head's labels and dropout.
void WriteHfHead(const ModelConfig& model, Json& config);

// Sets the head by the class that `config` names. One that Drover does not have, such as a token
// classifier, leaves it unset.
absl::Status ReadHfHead(const Json& config, ModelConfig& model);

}  // namespace drover
