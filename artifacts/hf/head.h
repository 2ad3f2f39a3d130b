// Reads and writes the keys of a Transformers config.json that describe the model's head.
#pragma once

#include <string>

#include "common/job/heads.h"
#include "common/json.h"

namespace drover {

// Returns the name of the model's Transformers class, such as "BertForQuestionAnswering".
std::string HfClass(const ModelConfig& model);

// Adds the labels and the dropout of the model's task head, if it has one, to `config`.
void WriteHfHead(const ModelConfig& model, Json& config);

// Sets the head, labels and classifier dropout of `model` from the class that `config` names.
// If that class has no task head that Drover supports (a token classifier, for example), `model` is
// left unchanged.
absl::Status ReadHfHead(const Json& config, ModelConfig& model);

}  // namespace drover
