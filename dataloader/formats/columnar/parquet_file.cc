// Reads Parquet through Arrow, which applies the logical types and the older forms of lists.
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <fstream>
#include <numeric>

#include "dataloader/formats/columnar/columnar_file.h"

namespace drover {
namespace {

// Arrow decodes this many rows of a column at a time, which bounds the memory that is needed.
constexpr int kRowsPerBatch = 64;

class ParquetFile final : public ColumnarFile {
 public:
  explicit ParquetFile(const std::string& path) {
    parquet::ReaderProperties parquet_properties;
    parquet_properties.enable_buffered_stream();  // A row group may be larger than the memory.
    parquet_properties.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrow_properties;
    arrow_properties.set_pre_buffer(false);  // Pre-buffering would load whole row groups.
    arrow_properties.set_batch_size(kRowsPerBatch);

    parquet::arrow::FileReaderBuilder builder;
    PARQUET_THROW_NOT_OK(builder.OpenFile(path, /*memory_map=*/false, parquet_properties));
    // pyarrow records how it held each column in memory. Without that record Arrow gives plain
    // arrays. With it, every batch of a categorical column would get a copy of the whole
    // dictionary.
    const auto metadata = builder.raw_reader()->metadata()->key_value_metadata();
    if (metadata != nullptr && metadata->Contains("ARROW:schema")) {
      PARQUET_THROW_NOT_OK(const_cast<arrow::KeyValueMetadata&>(*metadata).Delete("ARROW:schema"));
    }
    PARQUET_ASSIGN_OR_THROW(reader_, builder.properties(arrow_properties)->Build());
    PARQUET_THROW_NOT_OK(reader_->GetSchema(&schema_));
    schema_ = schema_->WithMetadata(metadata);
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }
  int64_t CountRows() override { return reader_->parquet_reader()->metadata()->num_rows(); }

  ColumnStream OpenColumn(const Column& column) override {
    std::vector<int> row_groups(reader_->num_row_groups());
    std::iota(row_groups.begin(), row_groups.end(), 0);
    PARQUET_ASSIGN_OR_THROW(const std::shared_ptr<arrow::RecordBatchReader> batches,
                            reader_->GetRecordBatchReader(row_groups, {column.leaf}));
    const auto next = [batches]() -> std::shared_ptr<arrow::Array> {
      PARQUET_ASSIGN_OR_THROW(const auto batch, batches->Next());
      return batch == nullptr ? nullptr : batch->column(0);
    };
    // Only one leaf is decoded, so each struct has a single field.
    return {.next = next, .fields = std::vector<int>(column.path.size() - 1, 0)};
  }

  RowStream OpenRows() override {
    PARQUET_ASSIGN_OR_THROW(const std::shared_ptr<arrow::RecordBatchReader> batches,
                            reader_->GetRecordBatchReader());
    return [batches] {
      PARQUET_ASSIGN_OR_THROW(auto batch, batches->Next());
      return batch;
    };
  }

 private:
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace

std::unique_ptr<ColumnarFile> OpenParquetFile(const std::string& path) {
  return std::make_unique<ParquetFile>(path);
}

bool IsEncryptedParquet(const std::string& path) {
  std::string magic(4, '\0');
  std::ifstream(path, std::ios::binary).seekg(-4, std::ios::end).read(magic.data(), 4);
  if (magic == "PARE") return true;
  try {
    return parquet::ParquetFileReader::OpenFile(path)->metadata()->is_encryption_algorithm_set();
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace drover
