// How single values of the job schema are spelled in YAML and on the command line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/job/job.pb.h"
#include "common/status.h"

namespace drover {

// In lower case and without its prefix: PAIR_TASK_SOP is "sop".
std::string EnumName(const google::protobuf::EnumValueDescriptor& value);

template <typename Enum>
std::string NameOf(Enum value) {
  return EnumName(*google::protobuf::GetEnumDescriptor<Enum>()->FindValueByNumber(value));
}

// Sets a scalar field from `text`, or adds to a list of strings or int32, checking its type and
// range. The error reads as the rest of a sentence that begins with the key.
absl::Status SetValue(google::protobuf::Message& message,
                      const google::protobuf::FieldDescriptor& field, std::string_view text);

// The inverse of SetValue, for a field that is not a list.
std::string FormatValue(const google::protobuf::Message& message,
                        const google::protobuf::FieldDescriptor& field);

// The candidate that takes the fewest edits to reach from `word`. There must be at least one.
std::string Nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace drover
