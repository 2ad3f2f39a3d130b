// Reads Parquet and Arrow IPC files, and writes Parquet, through drover-parquet. That separate
// program converts them to and from JSON Lines. Linking Arrow here would add some forty shared
// libraries, and slow the start of every command.
#pragma once

#include "common/files.h"
#include "common/process.h"
#include "dataloader/formats/class_names.h"
#include "dataloader/formats/documents.h"
#include "dataloader/formats/json_stream.h"
#include "dataloader/io/byte_source.h"

namespace drover {

// The name of that program, which is in the same folder as the running one.
inline constexpr const char* kParquetProgram = "drover-parquet";

// Adds the text column of each row to `documents`, as one record. Errors give the number of the
// row, from 1, in place of a line number. `on_progress` is called with the fraction of the rows
// read so far.
absl::Status ReadParquet(const Path& file, Documents& documents,
                         const std::function<void(double)>& on_progress);

// Passes each row to `take` as a JSON object. A nested column has a dotted name, such as
// answers.text. A value that is not text, such as an image, is the bare word `binary`.
absl::Status ReadParquetRows(const Path& file, Rejections& rejections, const JsonSink& take);

// Reads a file's rows for copying them, each as the JSON text that AppendJsonRecord in
// columnar/json_values.h describes.
class NestedRecords {
 public:
  static absl::StatusOr<NestedRecords> Open(const Path& file);

  // Returns the row with `number`, from 1, which must not be below that of the previous call.
  absl::StatusOr<std::string> Read(int64_t number);

 private:
  NestedRecords(Path file, std::unique_ptr<Process> reader)
      : file_(std::move(file)),
        reader_(std::move(reader)),
        output_(ReadDescriptor(reader_->TakeOutputPipe())) {}

  Path file_;
  std::unique_ptr<Process> reader_;
  BufferedSource output_;
  int64_t rows_read_ = 0;
  std::string row_;  // The last of those.
};

// Returns the names that Hugging Face stored for the classes of `file`, if any.
absl::StatusOr<ClassNames> ReadClassNames(const Path& file);

// Returns a description of the file's columns and their types.
absl::StatusOr<std::string> ReadSchema(const Path& file);

// Writes the Parquet file `out`. columnar/parquet_writer.h describes the other arguments.
absl::Status WriteParquet(const Path& out, const Path& schema_file, const Path& rows_file,
                          const std::vector<Path>& copied);

}  // namespace drover
