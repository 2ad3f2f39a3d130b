// Reads and writes the keys of a Transformers config.json that describe the model's head.
#pragma once

#include <string>

#include "common/job/heads.h"
#include "common/json.h"

namespace drover {

// Returns the name of the model's Transformers class, such as "BertForQuestionAnswering".
std::string HfClass(const ModelConfig& model);

// Returns the name of the Transformers class for the model's encoder alone, such as "BertModel".
std::string HfEncoderClass(const ModelConfig& model);

// Returns the class that `config` names in `architectures`, or "" if it names none.
std::string NamedHfClass(const Json& config);

// Whether `config` names a class with a masked-LM head, or no class at all.
bool MayHaveMaskedLmHead(const Json& config);

// Quotes the keys of `config` that say what its head is, for a message about an unsupported head.
std::string DescribeHfHead(const Json& config);

// Returns the dropout that `config` gives the task head of `model`, or else the family's default.
// `config` may be that of a model with another head.
absl::StatusOr<double> ReadClassifierDropout(const Json& config, const ModelConfig& model);

// Adds the labels and the dropout of the model's task head, if it has one, to `config`.
void WriteHfHead(const ModelConfig& model, Json& config);

// Sets the head, labels and classifier dropout of `model` from the class that `config` names.
// If that class has no task head that Drover supports (such as regression on several numbers),
// `model` is left unchanged.
absl::Status ReadHfHead(const Json& config, ModelConfig& model);

}  // namespace drover
