// Writes a Parquet file from JSON Lines. Errors are exceptions.
#pragma once

#include <span>
#include <string>

namespace drover {

// Writes the file `out`, a row group at a time.
//   schema_file  For each column: its type, its name's length and its name, with spaces between.
//                A type is bool, int64, float, double, string or entity, with "[]" for a list.
//   rows_file    An object on each line, whose keys are the columns' numbers from 0.
//   copied       Parquet or Arrow files of one schema, with as many rows in all. Their columns are
//                put before the others.
void WriteParquetFile(const std::string& out, const std::string& schema_file,
                      const std::string& rows_file, std::span<const std::string> copied);

}  // namespace drover
