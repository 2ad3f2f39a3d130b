// Reads a table, JSON or Parquet as records of named fields.
#pragma once

#include <functional>
#include <string>

#include "common/json.h"
#include "dataloader/formats/rows.h"

namespace drover {

struct Record {
  Json fields;  // An object. A table's values are all strings.
  std::string file;
  int64_t line = 0;       // In Parquet, the row.
  std::string_view text;  // The JSON as the file has it.

  std::string where() const { return file + ":" + std::to_string(line); }
};

struct RecordTaker {
  // Of a table's first row. Without a header, columns are named by their numbers from 1.
  std::function<bool(const Row&)> is_header;
  std::function<absl::Status(const Record&)> take;
};

// `path` must be a regular file. A file that is neither JSON nor Parquet is read as a table.
absl::Status ReadRecords(const Path& path, Rejections& rejections, const RecordTaker& taker);

}  // namespace drover
