// drover-parquet, which prints a Parquet or Arrow IPC file as JSON Lines for formats/parquet.cc.
//
//   drover-parquet FILE columns         the number of rows, and then each text column's name
//   drover-parquet FILE column NAME...  those columns, as one JSON object for each row
//   drover-parquet FILE rows            all the columns, as one JSON object for each row
//   drover-parquet FILE records         each row as a JSON object with the file's own nesting
//   drover-parquet FILE features        the JSON in which Hugging Face describes the columns
//   drover-parquet FILE schema          the columns and their types
//   drover-parquet FILE write ...       creates FILE; parquet_writer.h describes the arguments
//
// A column is a leaf of the schema. A nested one is named by its path, such as answers.text, and if
// that path has lists, the column's value is one flat list without nulls.
//
// The exit code is 3 for an encrypted file, and 2 for any other that cannot be read.
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/utf8.h>
#include <parquet/exception.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "dataloader/formats/columnar/columnar_file.h"
#include "dataloader/formats/columnar/json_values.h"
#include "dataloader/formats/columnar/parquet_writer.h"

namespace drover {
namespace {

// Goes through one column of the file, a row at a time.
class ColumnCursor {
 public:
  // `file` must outlive this object.
  ColumnCursor(ColumnarFile& file, const Column& column)
      : is_list_(column.is_list), stream_(file.OpenColumn(column)) {
    AppendJsonString(column.name, key_);
  }

  // Appends the next row's `"name":value` and a comma to `json`. Returns false after the last row.
  bool AppendNext(std::string& json) {
    while (values_ == nullptr || row_ == values_->length()) {
      values_ = stream_.next();
      if (values_ == nullptr) return false;
      row_ = 0;
    }
    json.append(key_).append(is_list_ ? ":[" : ":");
    AppendJsonValues(*values_, row_++, stream_.fields, json);
    if (json.back() == ',') json.pop_back();
    json += is_list_ ? "]," : json.back() == ':' ? "null," : ",";
    return true;
  }

 private:
  bool is_list_;
  ColumnStream stream_;
  std::string key_;                       // The column's name as a JSON string.
  std::shared_ptr<arrow::Array> values_;  // The current batch.
  int64_t row_ = 0;                       // The next row within `values_`.
};

void PrintLine(const std::string& line) {
  if (std::puts(line.c_str()) < 0) throw std::runtime_error("cannot write the output");
}

void PrintRows(ColumnarFile& file, const std::vector<Column>& columns) {
  std::vector<ColumnCursor> cursors;
  cursors.reserve(columns.size());
  for (const Column& column : columns) cursors.emplace_back(file, column);
  for (std::string row;;) {
    row = "{";
    size_t found = 0;
    for (ColumnCursor& cursor : cursors) found += cursor.AppendNext(row) ? 1 : 0;
    if (found == 0) return;
    if (found < cursors.size()) throw std::runtime_error("its columns differ in length");
    row.back() = '}';
    PrintLine(row);
  }
}

void PrintRecords(ColumnarFile& file) {
  const RowStream next = file.OpenRows();
  while (const auto batch = next()) {
    PARQUET_ASSIGN_OR_THROW(const auto rows, batch->ToStructArray());
    for (int64_t i = 0; i < rows->length(); ++i) {
      std::string record;
      AppendJsonRecord(*rows, i, record);
      PrintLine(record);
    }
  }
}

void Run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) {
    throw std::runtime_error("drover-parquet is started by drover. See: drover --help");
  }
  arrow::util::InitializeUTF8();
  if (arguments[1] == "write" && arguments.size() >= 4) {
    WriteParquetFile(arguments[0], arguments[2], arguments[3], std::span(arguments).subspan(4));
    return;
  }
  const auto file = OpenColumnarFile(arguments[0]);
  std::vector<Column> columns = ListColumns(*file->schema());
  if (arguments[1] == "columns") {
    PrintLine(std::to_string(file->CountRows()));
    for (const Column& column : columns) {
      // Older writers do not mark their strings as such, so binary columns count as text.
      if (column.holds_bytes) PrintLine(column.name);
    }
  } else if (arguments[1] == "column") {
    std::set<std::string> names(arguments.begin() + 2, arguments.end());
    std::erase_if(columns, [&](const Column& column) { return names.erase(column.name) == 0; });
    if (!names.empty()) throw std::runtime_error("it has no such column");
    PrintRows(*file, columns);
  } else if (arguments[1] == "records") {
    PrintRecords(*file);
  } else if (arguments[1] == "schema") {
    PrintLine(file->schema()->ToString());
  } else if (arguments[1] == "features") {
    const auto metadata = file->schema()->metadata();
    if (metadata != nullptr) PrintLine(metadata->Get("huggingface").ValueOr(""));
  } else {
    PrintRows(*file, columns);
  }
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  try {
    drover::Run({argv + 1, argv + argc});
    return std::fflush(stdout) == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return argc > 1 && drover::IsEncryptedParquet(argv[1]) ? 3 : 2;
  }
}
