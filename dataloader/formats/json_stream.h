// Splits a JSON or JSONL file into the texts of its records, holding only one at a time.
#pragma once

#include <functional>
#include <string>

#include "dataloader/formats/rejections.h"
#include "dataloader/io/line_reader.h"

namespace drover {

// Receives the UTF-8 text of one record, which it may change, and the number of its first line.
// `where` returns the place of the record, for messages.
using JsonSink = std::function<absl::Status(std::string& record, int64_t line,
                                            const std::function<std::string()>& where)>;

// Returns the length of the JSON value at the start of `text`, by its brackets and quotes alone.
size_t JsonValueLength(std::string_view text);

// Returns BadInput if the JSON value in `text` is nested too deep, or has too many values, to be
// parsed into a tree. The limits are in json_parser.h.
absl::Status CheckJsonFitsInMemory(std::string_view text);

// Passes each line that is not blank to `take`, which parses it. A line that is not UTF-8, or is
// beyond kMaxRecordBytes or kMaxJsonDepth, goes to `rejections` instead.
absl::Status ReadJsonLines(LineReader& lines, Rejections& rejections, const JsonSink& take);

// Like ReadJsonLines, but the records are the elements of a top-level array, or a sequence of
// objects, with line breaks anywhere.
absl::Status ReadJsonValues(LineReader& lines, Rejections& rejections, const JsonSink& take);

}  // namespace drover
