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

// Appends row `index` as one object, with its lists, structs and nulls as they are. What JSON has
// no exact form for becomes a string: a decimal, a time, an infinity, and in Base64 bytes that are
// not text. NaN becomes null.
void AppendJsonRecord(const arrow::StructArray& rows, int64_t index, std::string& json);

}  // namespace drover
