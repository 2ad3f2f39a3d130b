// Finds the records of a JSON file without holding more than one of them.
#pragma once

#include <functional>
#include <string>

#include "dataloader/formats/rejections.h"
#include "dataloader/io/line_reader.h"

namespace drover {

// Is given a record in UTF-8, which it may change; its first line; and a way to name its place.
using JsonSink = std::function<absl::Status(std::string& record, int64_t line,
                                            const std::function<std::string()>& where)>;

// Refuses a JSON value that is too deep, or has too many values, to be parsed into a tree.
absl::Status CheckJsonFitsInMemory(std::string_view text);

// A record on each line that is not blank. `take` parses it: both functions reject only a record
// that is not UTF-8, or is beyond kLargestRecord or kDeepestJson.
absl::Status ReadJsonLines(LineReader& lines, Rejections& rejections, const JsonSink& take);

// The elements of an array, or objects one after another, however their lines are broken.
absl::Status ReadJsonValues(LineReader& lines, Rejections& rejections, const JsonSink& take);

}  // namespace drover
