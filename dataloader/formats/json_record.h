// Parses the JSON records of corpora and of labelled files, with one parser for both.
//
// A record is valid if it is one object whose own keys, colons and commas are in order, and whose
// brackets and strings all close. A value has to be valid JSON only if it is used, so the NaN that
// Python writes for a missing number does no harm in another field.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "common/json_parser.h"
#include "dataloader/formats/documents.h"
#include "dataloader/formats/json_stream.h"

namespace drover {

// Returns a sink that adds each record of a corpus file to `documents`. The text
// is the record's text field, a string or a list of strings; the other fields are not parsed. A
// corpus's record may also be a bare string. `documents` must outlive the sink.
JsonSink JsonDocuments(Documents& documents);

// Returns the text field that the names in `record` choose, or "" if they choose none. May add to
// the string's capacity.
std::string TextFieldByName(std::string& record);

// Returns up to `bytes` from the start of the text in `field` of `record`, or "" if it has none.
std::string StartOfText(std::string& record, std::string_view field, size_t bytes);

// All the fields of one record.
struct ParsedRecord {
  // An object. NaN and the infinities are null. Any other value that is not valid JSON has the type
  // `discarded`, so that only a caller that uses the value refuses the record.
  Json fields;
  std::optional<std::string> malformed_field;  // The first field that holds a discarded value.
};

// Parses a whole record, and may add to the string's capacity. Returns BadInput if the record is
// not valid or is beyond the limits in json_parser.h.
using JsonTreeParser = std::function<absl::StatusOr<ParsedRecord>(std::string& record)>;

// The parser reuses its buffers from record to record, and is not thread-safe.
JsonTreeParser MakeJsonTreeParser();

}  // namespace drover
