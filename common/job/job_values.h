// Parses and prints single values of the job schema, as YAML and the command line spell them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/job/job.pb.h"
#include "common/status.h"

namespace drover {

// Returns an enum value's name in lower case and without its prefix: PAIR_TASK_SOP is "sop".
std::string EnumName(const google::protobuf::EnumValueDescriptor& value);

template <typename Enum>
std::string NameOf(Enum value) {
  return EnumName(*google::protobuf::GetEnumDescriptor<Enum>()->FindValueByNumber(value));
}

// Sets a scalar field from `text`, or appends to a list of strings or numbers, after checking the
// value's type and range. An error's message is meant to follow the key's name, as in "is 0, but
// must be at least 1".
absl::Status SetValue(google::protobuf::Message& message,
                      const google::protobuf::FieldDescriptor& field, std::string_view text);

// Returns the text that SetValue would parse into the field's value. The field must not be a list.
std::string FormatValue(const google::protobuf::Message& message,
                        const google::protobuf::FieldDescriptor& field);

// Like FormatValue, for one element of a list of numbers.
std::string FormatListedNumber(const google::protobuf::Message& message,
                               const google::protobuf::FieldDescriptor& field, int index);

// Returns the candidate with the smallest edit distance from `word`, for "Did you mean" messages.
// `candidates` must not be empty.
std::string ClosestMatch(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace drover
