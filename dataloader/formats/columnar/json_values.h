// Writes the values of Arrow arrays as JSON.
#pragma once

#include <arrow/api.h>

#include <span>
#include <string>
#include <string_view>

namespace drover {

// Appends `text` as a JSON string.
void AppendJsonString(std::string_view text, std::string& json);

// Appends the non-null values of one column at `index` of `array`, each followed by a comma.
// `fields` says which field to take of each struct on the way. Bytes that are not text, such as an
// image, become the bare word `binary`, which matters only to a reader that uses the value.
void AppendJsonValues(const arrow::Array& array, int64_t index, std::span<const int> fields,
                      std::string& json);

}  // namespace drover
