#include "dataloader/formats/columnar/parquet_writer.h"

#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/json/reader.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>
#include <parquet/exception.h>

#include <fstream>
#include <map>
#include <stdexcept>
#include <utility>

#include "dataloader/formats/columnar/columnar_file.h"

namespace drover {
namespace {

// A row group ends at about this many bytes of JSON and of copied columns.
constexpr int64_t kRowGroupBytes = 8 << 20;

using TablePointer = std::shared_ptr<arrow::Table>;

std::shared_ptr<arrow::DataType> TypeNamed(const std::string& name) {
  if (name.ends_with("[]")) return arrow::list(TypeNamed(name.substr(0, name.size() - 2)));
  const std::map<std::string, std::shared_ptr<arrow::DataType>> types = {
      {"bool", arrow::boolean()},
      {"int64", arrow::int64()},
      {"float", arrow::float32()},
      {"double", arrow::float64()},
      {"string", arrow::utf8()},
      {"entity", arrow::struct_({{"type", arrow::utf8()},
                                 {"start", arrow::int64()},
                                 {"end", arrow::int64()},
                                 {"text", arrow::utf8()},
                                 {"probability", arrow::float64()}})}};
  return types.at(name);
}

arrow::FieldVector ReadFields(const std::string& schema_file) {
  std::ifstream schema(schema_file);
  arrow::FieldVector fields;
  size_t length = 0;
  for (std::string type; schema >> type >> length;) {
    std::string name(length, '\0');
    schema.ignore().read(name.data(), static_cast<std::streamsize>(length));
    fields.push_back(arrow::field(name, TypeNamed(type)));
  }
  return fields;
}

TablePointer ParseRows(std::string lines, const arrow::FieldVector& fields) {
  arrow::FieldVector numbered;
  for (const auto& field : fields)
    numbered.push_back(field->WithName(std::to_string(numbered.size())));
  auto parsing = arrow::json::ParseOptions::Defaults();
  parsing.explicit_schema = arrow::schema(numbered);
  auto reading = arrow::json::ReadOptions::Defaults();
  reading.use_threads = false;
  reading.block_size = static_cast<int32_t>(lines.size()) + 1;
  PARQUET_ASSIGN_OR_THROW(
      const auto reader,
      arrow::json::TableReader::Make(arrow::default_memory_pool(),
                                     arrow::io::BufferReader::FromString(std::move(lines)), reading,
                                     parsing));
  PARQUET_ASSIGN_OR_THROW(TablePointer table, reader->Read());
  return table;
}

// Gathers rows into row groups, and writes those.
class RowGroupWriter {
 public:
  RowGroupWriter(const std::string& out, const std::string& rows_file, arrow::FieldVector fields,
                 const arrow::Schema& copied)
      : rows_(rows_file), fields_(std::move(fields)) {
    arrow::FieldVector all = copied.fields();
    all.insert(all.end(), fields_.begin(), fields_.end());
    schema_ = arrow::schema(all, copied.metadata());
    PARQUET_ASSIGN_OR_THROW(stream_, arrow::io::FileOutputStream::Open(out));
    PARQUET_ASSIGN_OR_THROW(
        writer_,
        parquet::arrow::FileWriter::Open(
            *schema_, arrow::default_memory_pool(), stream_,
            parquet::WriterProperties::Builder().compression(parquet::Compression::SNAPPY)->build(),
            parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  }

  // Takes the next line, with `copied`, which has the copied columns of that row and perhaps of
  // more, or is null. Returns false if there are no more lines.
  bool Add(const std::shared_ptr<arrow::RecordBatch>& copied) {
    std::string line;
    for (int64_t i = 0; i < (copied == nullptr ? 1 : copied->num_rows()); ++i) {
      if (!std::getline(rows_, line)) return false;
      lines_.append(line).push_back('\n');
    }
    if (copied != nullptr) {
      batches_.push_back(copied);
      copied_bytes_ += arrow::util::ReferencedBufferSize(*copied).ValueOr(0);
    }
    if (std::ssize(lines_) + copied_bytes_ >= kRowGroupBytes) Flush();
    return true;
  }

  void Close() {
    Flush();
    PARQUET_THROW_NOT_OK(writer_->Close());
    PARQUET_THROW_NOT_OK(stream_->Close());
  }

 private:
  void Flush() {
    if (lines_.empty()) return;
    const TablePointer parsed = ParseRows(std::exchange(lines_, ""), fields_);
    arrow::ChunkedArrayVector columns;
    if (!batches_.empty()) {
      PARQUET_ASSIGN_OR_THROW(const TablePointer copied, arrow::Table::FromRecordBatches(batches_));
      columns = copied->columns();
    }
    columns.insert(columns.end(), parsed->columns().begin(), parsed->columns().end());
    PARQUET_THROW_NOT_OK(
        writer_->WriteTable(*arrow::Table::Make(schema_, columns), parsed->num_rows()));
    batches_.clear();
    copied_bytes_ = 0;
  }

  std::ifstream rows_;
  arrow::FieldVector fields_;  // Those that come from `rows_`.
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<arrow::io::FileOutputStream> stream_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;

  // The rows of the next row group.
  std::string lines_;
  arrow::RecordBatchVector batches_;
  int64_t copied_bytes_ = 0;
};

}  // namespace

void WriteParquetFile(const std::string& out, const std::string& schema_file,
                      const std::string& rows_file, std::span<const std::string> copied) {
  constexpr int64_t kRowsAtOnce = 256;
  RowGroupWriter writer(out, rows_file, ReadFields(schema_file),
                        copied.empty() ? *arrow::schema(arrow::FieldVector())
                                       : *OpenColumnarFile(copied[0])->schema());
  for (const std::string& path : copied) {
    const std::unique_ptr<ColumnarFile> file = OpenColumnarFile(path);
    const RowStream next = file->OpenRows();
    while (const auto batch = next()) {
      for (int64_t row = 0; row < batch->num_rows(); row += kRowsAtOnce) {
        if (!writer.Add(batch->Slice(row, kRowsAtOnce)))
          throw std::runtime_error(path + " has changed");
      }
    }
  }
  while (writer.Add(nullptr)) {
    if (!copied.empty()) throw std::runtime_error("the input has changed");
  }
  writer.Close();
}

}  // namespace drover
