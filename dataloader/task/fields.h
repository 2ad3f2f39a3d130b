// Reads typed values from the fields of a record. The error messages name no file or line: the
// caller puts "file:line: " before them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/json.h"

namespace drover {

// Returns the field `name`, or null if the record has none. The match ignores case, and `name` may
// be a path into nested objects and lists, such as answers.text or texts.0.
const Json* FindField(const Json& record, std::string_view name);

// Returns the record's keys in order, or nothing if it is not an object.
std::vector<std::string> FieldNames(const Json& record);

// Returns the first of the fields `names` that the record has. If it has none of them, returns an
// error for which IsMissingField is true.
absl::StatusOr<const Json*> RequireField(const Json& record,
                                         const std::vector<std::string_view>& names);

// Whether `status` says that a record lacks a field, as opposed to having a malformed one.
inline bool IsMissingField(const absl::Status& status) { return absl::IsNotFound(status); }

// Returns a string, a number or a boolean as text. Any other value is an error, which calls the
// value `what`.
absl::StatusOr<std::string> AsText(const Json& value, std::string_view what);

// Returns a number, or the number that a string spells. Any other value, or a magnitude of 1e18 or
// more, is an error, which calls the value `what`.
absl::StatusOr<double> AsNumber(const Json& value, std::string_view what);

// Returns the text of the first of the fields `names` that the record has.
absl::StatusOr<std::string> TextField(const Json& record,
                                      const std::vector<std::string_view>& names);

// Returns a label as trimmed text, which is empty if `value` is null. A list of one gives its
// element, and any other list its JSON text.
absl::StatusOr<std::string> AsLabel(const Json& value);

// Returns `value` as a list. A string that holds a JSON list, as a CSV cell may, is parsed. A null
// or an empty string gives an empty list, and any other single value gives a list of one.
Json AsList(const Json& value);

// Returns the elements of a list as JSON, Python, NumPy or SQL prints it into a cell, or nullopt if
// `text` is not one.
std::optional<std::vector<std::string>> ParseListText(std::string_view text);

// Returns the elements of a list, or of a text that ParseListText reads, or else nullopt. An
// element that is not text is an error, which calls it `what`.
absl::StatusOr<std::optional<std::vector<std::string>>> AsTextList(const Json& value,
                                                                   std::string_view what);

// Returns whether a value such as 1, 0, true, no or an empty one is set, or nullopt for any other.
std::optional<bool> AsIndicator(const Json& value);

// Replaces a class's number in `label` by its name. Hugging Face stores -1 for no label.
absl::Status NameClass(const std::vector<std::string>& classes, std::string& label);

// Returns the record's own id, from a field with a usual name such as `id` or `idx`, or else "".
std::string IdOf(const Json& record);

}  // namespace drover
