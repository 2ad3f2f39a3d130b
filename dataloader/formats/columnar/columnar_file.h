// The columns of a Parquet or Arrow IPC file, as streams of Arrow arrays. Errors are exceptions.
#pragma once

#include <arrow/api.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace drover {

// A leaf of a file's schema.
struct Column {
  std::string name;       // The path of names, such as answers.text.
  std::vector<int> path;  // The index of the top-level field, and then of each struct's field.
  int leaf = 0;           // The position among all the leaves.
  bool is_list = false;   // Whether the path passes through a list or a map.
  bool holds_bytes = false;
};

// Returns the leaves of `schema` that could hold text or numbers. Fixed-size binary columns, such
// as UUIDs, and unions are left out.
std::vector<Column> ListColumns(const arrow::Schema& schema);

// The values of one column.
struct ColumnStream {
  // Returns the next rows of the column's top-level field, or null after the last.
  std::function<std::shared_ptr<arrow::Array>()> next;
  // For each struct within those arrays, the index of the field that leads to the column.
  std::vector<int> fields;
};

// Returns the next rows with all their columns, or null after the last.
using RowStream = std::function<std::shared_ptr<arrow::RecordBatch>()>;

// An open file.
class ColumnarFile {
 public:
  virtual ~ColumnarFile() = default;

  virtual std::shared_ptr<arrow::Schema> schema() const = 0;
  virtual int64_t CountRows() = 0;

  // Returns a stream that is valid as long as this object. Open all streams before reading any, and
  // read the same rows of each before going on to later rows.
  virtual ColumnStream OpenColumn(const Column& column) = 0;

  // Returns a stream that is valid as long as this object. Open no other.
  virtual RowStream OpenRows() = 0;
};

// Opens a file of either kind.
std::unique_ptr<ColumnarFile> OpenColumnarFile(const std::string& path);

std::unique_ptr<ColumnarFile> OpenParquetFile(const std::string& path);

// Opens either form of Arrow IPC: the stream that `datasets` saves, or the file (Feather 2).
std::unique_ptr<ColumnarFile> OpenArrowFile(const std::string& path);

// Returns whether the footer or any column of a Parquet file is encrypted.
bool IsEncryptedParquet(const std::string& path);

}  // namespace drover
