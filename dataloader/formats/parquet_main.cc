// drover-parquet, which prints a Parquet file as JSON Lines for parquet.cc. Arrow decodes the file
// and applies its logical types.
//
//   drover-parquet FILE columns        the number of rows, then each text column's name, a line
//   each drover-parquet FILE column NAME    the column NAME, as one JSON object for each row
//   drover-parquet FILE rows           all the columns, as one JSON object for each row
//
// A column is a leaf of the schema. A nested one is named by its path, such as answers.text, and if
// that path has lists, the column's value is one flat list without nulls.
#include <arrow/api.h>
#include <arrow/util/float16.h>
#include <arrow/visit_array_inline.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <format>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

// Arrow decodes this many rows of a column at a time, which bounds the memory that is needed.
constexpr int kRowsPerBatch = 64;

// Appends `text` as a JSON string. Bytes that are not UTF-8 are copied, so that LineReader reports
// them with their row. U+FEFF is escaped, because LineReader would drop it as a byte-order mark and
// so shift the offsets of SQuAD's answers.
void AppendString(std::string_view text, std::string& json) {
  constexpr std::string_view kHex = "0123456789abcdef";
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  json += '"';
  size_t copied = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ') {
      json += text.substr(copied, i - copied);
      json += {'\\', 'u', '0', '0', kHex[c >> 4], kHex[c & 15]};
      copied = i + 1;
    } else if (c == kByteOrderMark[0] && text.substr(i).starts_with(kByteOrderMark)) {
      json.append(text.substr(copied, i - copied)).append("\\ufeff");
      copied = i + kByteOrderMark.size();
    }
  }
  json.append(text.substr(copied)) += '"';
}

// Appends the non-null values at one index of an array to `json`, each followed by a comma. The
// array holds a single column, so each of its structs has one field.
class ValueWriter {
 public:
  static void Write(const arrow::Array& array, int64_t index, std::string& json) {
    ValueWriter writer(index, json);
    if (array.IsValid(index)) PARQUET_THROW_NOT_OK(arrow::VisitArrayInline(array, &writer));
  }

  template <typename Array>
  arrow::Status Visit(const Array& array) {
    if constexpr (std::is_same_v<Array, arrow::StructArray>) {
      Write(*array.field(0), index_, json_);
    } else if constexpr (std::is_base_of_v<arrow::ListArray, Array>) {
      for (int64_t i = array.value_offset(index_); i < array.value_offset(index_ + 1); ++i) {
        Write(*array.values(), i, json_);
      }
    } else {
      AppendScalar(array);
      json_ += ',';
    }
    return arrow::Status::OK();
  }

 private:
  ValueWriter(int64_t index, std::string& json) : index_(index), json_(json) {}

  template <typename Array>
  void AppendScalar(const Array& array) {
    if constexpr (std::is_base_of_v<arrow::BinaryArray, Array>) {
      AppendString(array.GetView(index_), json_);
    } else if constexpr (std::is_same_v<Array, arrow::HalfFloatArray>) {
      AppendNumber(arrow::util::Float16::FromBits(array.Value(index_)).ToFloat());
    } else if constexpr (arrow::is_number_type<typename Array::TypeClass>::value) {
      AppendNumber(array.Value(index_));
    } else {
      // Arrow's text for a boolean or a decimal is JSON already. A date or time needs quotes.
      PARQUET_ASSIGN_OR_THROW(const auto scalar, array.GetScalar(index_));
      if (array.type_id() == arrow::Type::BOOL || arrow::is_decimal(array.type_id())) {
        json_ += scalar->ToString();
      } else {
        AppendString(scalar->ToString(), json_);
      }
    }
  }

  template <typename Number>
  void AppendNumber(Number number) {
    json_ += std::isfinite(static_cast<double>(number)) ? std::format("{}", number) : "null";
  }

  int64_t index_;
  std::string& json_;
};

// A leaf of the file's schema.
struct Column {
  int index = 0;
  std::string name;
  arrow::Type::type type = arrow::Type::NA;
  bool is_list = false;
};

// Adds the leaves under `field` to `columns`. `column` has the field's path, and says whether that
// path has a list. Fixed-size binary columns, such as UUIDs, are neither text nor numbers, and are
// left out.
void AddColumns(const parquet::arrow::SchemaField& field, Column column,
                std::vector<Column>& columns) {
  column.index = field.column_index;
  column.type = field.field->type()->id();
  if (field.is_leaf() && column.type != arrow::Type::FIXED_SIZE_BINARY) columns.push_back(column);
  for (const parquet::arrow::SchemaField& child : field.children) {
    Column inner = column;
    if (arrow::is_list_like(column.type)) {
      inner.is_list =
          true;  // The name of a list's element, such as "item", is no part of the path.
    } else {
      inner.name += "." + child.field->name();
    }
    AddColumns(child, inner, columns);
  }
}

// Streams one column of the file, a row at a time.
class ColumnCursor {
 public:
  // `file` must outlive this object.
  ColumnCursor(parquet::arrow::FileReader& file, const Column& column) : is_list_(column.is_list) {
    AppendString(column.name, key_);
    std::vector<int> row_groups(file.num_row_groups());
    std::iota(row_groups.begin(), row_groups.end(), 0);
    PARQUET_ASSIGN_OR_THROW(batches_, file.GetRecordBatchReader(row_groups, {column.index}));
  }

  // Appends the next row's `"name":value` and a comma to `json`. Returns false after the last row.
  bool AppendNext(std::string& json) {
    while (values_ == nullptr || row_ == values_->length()) {
      PARQUET_ASSIGN_OR_THROW(const auto batch, batches_->Next());
      if (batch == nullptr) return false;
      values_ = batch->column(0);
      row_ = 0;
    }
    json.append(key_).append(is_list_ ? ":[" : ":");
    ValueWriter::Write(*values_, row_++, json);
    if (json.back() == ',') json.pop_back();
    json += is_list_ ? "]," : json.back() == ':' ? "null," : ",";
    return true;
  }

 private:
  bool is_list_;
  std::string key_;  // The column's name as a JSON string.
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::shared_ptr<arrow::Array> values_;  // The current batch.
  int64_t row_ = 0;                       // The next row within `values_`.
};

void PrintLine(const std::string& line) {
  if (std::puts(line.c_str()) < 0) throw std::runtime_error("cannot write the output");
}

void PrintRows(parquet::arrow::FileReader& file, const std::vector<Column>& columns) {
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

std::unique_ptr<parquet::arrow::FileReader> OpenFile(const std::string& path) {
  parquet::ReaderProperties parquet_properties;
  parquet_properties.enable_buffered_stream();  // A row group may be larger than the memory.
  parquet_properties.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties arrow_properties;
  arrow_properties.set_pre_buffer(false);  // Pre-buffering would load whole row groups.
  arrow_properties.set_batch_size(kRowsPerBatch);

  parquet::arrow::FileReaderBuilder builder;
  PARQUET_THROW_NOT_OK(builder.OpenFile(path, /*memory_map=*/false, parquet_properties));
  // pyarrow records how it held each column in memory. Without that record Arrow gives plain
  // arrays. With it, every batch of a categorical column would get a copy of the whole dictionary.
  if (const auto& metadata = builder.raw_reader()->metadata()->key_value_metadata();
      metadata != nullptr && metadata->Contains("ARROW:schema")) {
    PARQUET_THROW_NOT_OK(const_cast<arrow::KeyValueMetadata&>(*metadata).Delete("ARROW:schema"));
  }
  PARQUET_ASSIGN_OR_THROW(auto file, builder.properties(arrow_properties)->Build());
  return file;
}

void Run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) {
    throw std::runtime_error("drover-parquet is started by drover. See: drover --help");
  }
  const auto file = OpenFile(arguments[0]);
  std::vector<Column> columns;
  for (const parquet::arrow::SchemaField& field : file->manifest().schema_fields) {
    AddColumns(field, {.name = field.field->name()}, columns);
  }
  if (arguments[1] == "columns") {
    PrintLine(std::to_string(file->parquet_reader()->metadata()->num_rows()));
    for (const Column& column : columns) {
      // Older writers do not mark their strings as such, so binary columns count as text.
      if (arrow::is_binary_like(column.type)) PrintLine(column.name);
    }
  } else if (arguments[1] == "column") {
    const auto column = std::ranges::find(columns, arguments.at(2), &Column::name);
    if (column == columns.end()) throw std::runtime_error("it has no such column");
    PrintRows(*file, {*column});
  } else {
    PrintRows(*file, columns);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    Run({argv + 1, argv + argc});
    return std::fflush(stdout) == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 2;
  }
}
