// Reads a labelled file in CSV, TSV, JSON, JSONL, Parquet, Arrow or CoNLL as records of named
// fields.
#pragma once

#include <functional>
#include <string>

#include "common/json.h"
#include "dataloader/formats/header.h"
#include "dataloader/formats/parquet.h"
#include "dataloader/formats/rows.h"
#include "dataloader/formats/text_file.h"

namespace drover {

// One row or JSON object of a labelled file.
struct Record {
  // A JSON object. A table's values are all strings. ParsedRecord in json_record.h says how values
  // that are not valid JSON appear.
  Json fields;
  std::string file;
  int64_t line = 0;       // The first line of the record, from 1. In Parquet, the row.
  std::string_view text;  // The record's JSON text, valid during `take`. Empty for a table.
  // The names that a Parquet or Arrow file gives to the numbers in its columns. Null in the other
  // formats.
  const ClassNames* class_names = nullptr;

  std::string where() const { return file + ":" + std::to_string(line); }
};

// When a file whose format is not named counts as CoNLL, with a word on each line.
enum class ConllDetection : uint8_t { kNever, kOnlyWithEntityTags, kUnlessRowsHoldLists };

// The callbacks and choices of ReadRecords.
struct RecordHandler {
  // Returns whether a table's first row is a header. If it is not, the columns are named by their
  // numbers from 1.
  std::function<bool(const Row&)> is_header;
  std::function<absl::Status(const Record&)> take;
  ColumnNameTest is_column_name;  // Helps to find a table's header below a title. May be null.

  // Whether the file may have a word on each line. See conll.h.
  ConllDetection conll = ConllDetection::kNever;
  std::vector<std::string> numbered_columns;  // The columns that the user gave by number.
  // Whether the file may be plain text. Each of its lines, or each document of a format that marks
  // them, is then a record with the field `text`, and so is a bare string in JSON.
  bool accepts_plain_text = false;
  Expansion expansion = Expansion::kLimited;
};

// Passes each record of `path` to `handler` in order, and each bad one to `rejections`. `path` must
// be a regular file, since it may be read twice. Unless the handler says otherwise, a file that is
// neither JSON nor Parquet is read as a table.
absl::Status ReadRecords(const Path& path, Rejections& rejections, const RecordHandler& handler);

}  // namespace drover
