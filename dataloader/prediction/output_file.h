// Writes records with their predictions as JSON Lines, CSV, TSV or Parquet.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dataloader/prediction/field_types.h"
#include "dataloader/prediction/inputs.h"

namespace drover {

enum class OutputFormat : uint8_t { kJsonl, kCsv, kTsv, kParquet };

// Returns the format that the file's ending names.
absl::StatusOr<OutputFormat> OutputFormatOf(const Path& file);

// Returns BadInput if `record` has a malformed value that `format` would lose.
absl::Status CheckWritable(const InputRecord& record, OutputFormat format);

struct OutputLayout {
  OutputFormat format = OutputFormat::kJsonl;
  std::vector<TableColumn> fields;  // The input's own. JSON Lines needs none.
  std::vector<TableColumn> added;   // The prediction and its details.
  // In Parquet, the files from which to copy the columns with their types, in place of `fields`.
  std::vector<Path> copied_files;
};

class OutputFile {
 public:
  // Creates `path`. Parquet also needs two temporary files, whose names begin with that.
  static absl::StatusOr<OutputFile> Open(const Path& path, OutputLayout layout);

  // Writes one record. `added` has the JSON text of each added field, or is empty for nulls.
  absl::Status Write(const InputRecord& record, std::span<const std::string> added);

  absl::Status Close() &&;

 private:
  OutputFile(Path path, OutputLayout layout, FileWriter writer)
      : path_(std::move(path)), layout_(std::move(layout)), writer_(std::move(writer)) {}

  std::vector<Json> ValuesOf(const Json& fields) const;
  std::string JsonLine(const InputRecord& record, std::span<const std::string> added) const;
  std::string TableLine(const Json& fields, std::span<const std::string> added) const;
  std::string ParquetLine(const Json& fields, std::span<const std::string> added) const;

  Path path_;
  OutputLayout layout_;
  absl::flat_hash_map<std::string, size_t> field_indices_;
  FileWriter writer_;
};

}  // namespace drover
