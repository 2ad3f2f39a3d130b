// Parquet is read by drover-parquet, a program of its own. Arrow brings some forty libraries, which
// would slow the start of every command.
#pragma once

#include "common/files.h"
#include "dataloader/formats/documents.h"
#include "dataloader/formats/json_stream.h"

namespace drover {

// It stands beside the running program.
inline constexpr const char* kParquetProgram = "drover-parquet";

// A row is a document, and its number from 1 stands for the line in an error. `on_progress` is told
// the share of the rows that has been read.
absl::Status ReadParquet(const Path& file, Documents& documents,
                         const std::function<void(double)>& on_progress);

// Each row as a JSON object, in which a nested column has a dotted name.
absl::Status ReadParquetRows(const Path& file, Rejections& rejections, const JsonSink& take);

}  // namespace drover
