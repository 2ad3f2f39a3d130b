// write_parquet IN.jsonl OUT.parquet: Arrow's own conversion, in row groups of seven.
#include <arrow/api.h>
#include <arrow/io/file.h>
#include <arrow/json/reader.h>
#include <parquet/arrow/writer.h>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  arrow::MemoryPool* const pool = arrow::default_memory_pool();
  const auto in = arrow::io::ReadableFile::Open(argv[1]).ValueOrDie();
  const auto reader = arrow::json::TableReader::Make(pool, in, arrow::json::ReadOptions::Defaults(),
                                                     arrow::json::ParseOptions::Defaults());
  const auto table = reader.ValueOrDie()->Read().ValueOrDie();
  const auto out = arrow::io::FileOutputStream::Open(argv[2]).ValueOrDie();
  return parquet::arrow::WriteTable(*table, pool, out, /*chunk_size=*/7).ok() ? 0 : 1;
}
