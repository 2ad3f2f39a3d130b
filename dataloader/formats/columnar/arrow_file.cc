// Reads Arrow IPC from a memory mapping, since one record batch may be larger than the memory.
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/util/byte_size.h>
#include <parquet/exception.h>
#include <sys/mman.h>

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "dataloader/formats/columnar/columnar_file.h"

namespace drover {
namespace {

// The mapping's pages are released each time that about this much of the file has been read.
constexpr int64_t kResidentBytes = 8 << 20;
// Releasing takes time in proportion to the file, so a huge file is released in larger steps.
constexpr int64_t kMaxReleases = 4096;

constexpr std::string_view kEndOfStream("\xFF\xFF\xFF\xFF\0\0\0\0", 8);

class ArrowFile final : public ColumnarFile {
 public:
  explicit ArrowFile(const std::string& path) {
    PARQUET_ASSIGN_OR_THROW(mapping_,
                            arrow::io::MemoryMappedFile::Open(path, arrow::io::FileMode::READ));
    PARQUET_ASSIGN_OR_THROW(const int64_t size, mapping_->GetSize());
    PARQUET_ASSIGN_OR_THROW(bytes_, mapping_->ReadAt(0, size));
    Rewind();
  }

  std::shared_ptr<arrow::Schema> schema() const override {
    return file_ != nullptr ? file_->schema() : stream_->schema();
  }

  int64_t CountRows() override {
    int64_t rows = 0;
    if (file_ != nullptr) {
      PARQUET_ASSIGN_OR_THROW(rows, file_->CountRows());
      return rows;
    }
    while (NextSlice()) rows += slice_->num_rows();
    Rewind();
    return rows;
  }

  ColumnStream OpenColumn(const Column& column) override {
    // The streams share the current slice, and the first that needs another moves on to it.
    auto next = [this, field = column.path[0],
                 taken = int64_t{0}]() mutable -> std::shared_ptr<arrow::Array> {
      if (++taken > slices_) NextSlice();
      if (slice_ == nullptr) return nullptr;
      PARQUET_THROW_NOT_OK(slice_->column(field)->Validate());
      return slice_->column(field);
    };
    return {.next = next, .fields = {column.path.begin() + 1, column.path.end()}};
  }

  RowStream OpenRows() override {
    return [this] {
      if (NextSlice()) PARQUET_THROW_NOT_OK(slice_->ValidateFull());
      return slice_;
    };
  }

 private:
  void Rewind() {
    const std::string_view bytes(*bytes_);
    input_ = std::make_shared<arrow::io::BufferReader>(bytes_);
    if (bytes.starts_with("ARROW1")) {
      PARQUET_ASSIGN_OR_THROW(file_, arrow::ipc::RecordBatchFileReader::Open(input_));
    } else {
      // Arrow would take a stream that is cut between two batches for a whole one.
      if (!bytes.ends_with(kEndOfStream)) throw std::runtime_error("it has no end-of-stream mark");
      PARQUET_ASSIGN_OR_THROW(stream_, arrow::ipc::RecordBatchStreamReader::Open(input_));
    }
    slices_ = 0;
  }

  // Returns the next record batch, or null after the last.
  std::shared_ptr<arrow::RecordBatch> NextBatch() {
    std::shared_ptr<arrow::RecordBatch> batch;
    if (file_ == nullptr) {
      PARQUET_ASSIGN_OR_THROW(batch, stream_->Next());
      if (batch == nullptr && input_->Tell().ValueOr(0) != bytes_->size()) {
        throw std::runtime_error("more follows its end-of-stream mark");
      }
    } else if (batches_ < file_->num_record_batches()) {
      PARQUET_ASSIGN_OR_THROW(batch, file_->ReadRecordBatch(batches_++));
    }
    return batch;
  }

  // Sets `slice_` to the next rows, of about kResidentBytes at most. Returns false after the last.
  bool NextSlice() {
    ++slices_;
    slice_ = nullptr;
    while (batch_ == nullptr || row_ >= batch_->num_rows()) {
      batch_ = NextBatch();
      if (batch_ == nullptr) return false;
      row_bytes_ =
          1 + (arrow::util::TotalBufferSize(*batch_) / std::max<int64_t>(1, batch_->num_rows()));
      row_ = 0;
    }
    slice_ = batch_->Slice(row_, 1 + (kResidentBytes / row_bytes_));
    row_ += slice_->num_rows();
    resident_ += slice_->num_rows() * row_bytes_;
    if (resident_ > std::max(kResidentBytes, bytes_->size() / kMaxReleases)) {
      ::madvise(const_cast<uint8_t*>(bytes_->data()), bytes_->size(), MADV_DONTNEED);
      resident_ = 0;
    }
    return true;
  }

  std::shared_ptr<arrow::io::MemoryMappedFile> mapping_;
  std::shared_ptr<arrow::Buffer> bytes_;  // The whole mapping.
  std::shared_ptr<arrow::io::BufferReader> input_;
  // One of these two readers is set.
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
  std::shared_ptr<arrow::RecordBatchReader> stream_;
  int batches_ = 0;  // The number of batches read from `file_`.

  std::shared_ptr<arrow::RecordBatch> batch_;
  int64_t row_ = 0;        // The first row of `batch_` after `slice_`.
  int64_t row_bytes_ = 1;  // The mean size of a row of `batch_`.
  std::shared_ptr<arrow::RecordBatch> slice_;
  int64_t slices_ = 0;    // The number of calls of NextSlice.
  int64_t resident_ = 0;  // The bytes read since the pages were last released.
};

}  // namespace

std::unique_ptr<ColumnarFile> OpenArrowFile(const std::string& path) {
  return std::make_unique<ArrowFile>(path);
}

}  // namespace drover
