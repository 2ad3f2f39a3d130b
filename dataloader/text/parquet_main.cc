// drover-parquet FILE           prints the number of rows, and then each column of text, a line
// each drover-parquet FILE COLUMN    prints that column as JSONL
#include <parquet/api/reader.h>

#include <array>
#include <cstdio>
#include <stdexcept>
#include <string>

namespace {

constexpr int kBatch = 64;

// A list's inner levels are no part of the name that its user knows.
std::string NameOf(const parquet::ColumnDescriptor& column) {
  std::string name = column.path()->ToDotString();
  for (const std::string_view inner : {".list.element", ".list.item"}) {
    if (name.ends_with(inner)) name.resize(name.size() - inner.size());
  }
  return name;
}

bool HoldsText(const parquet::ColumnDescriptor& column) {
  return column.physical_type() == parquet::Type::BYTE_ARRAY;
}

// Bytes that are not UTF-8 pass through, for the reader of the lines to find.
void AppendString(std::string_view text, std::string& json) {
  constexpr std::string_view kHex = "0123456789abcdef";
  json += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ') {
      json += {'\\', 'u', '0', '0', kHex[c >> 4], kHex[c & 15]};
    } else {
      json += c;
    }
  }
  json += '"';
}

// Each row is a list, of one value unless the column is of lists.
void PrintRows(parquet::ByteArrayReader& reader) {
  const parquet::ColumnDescriptor& column = *reader.descr();
  std::string opening = "{";
  AppendString(NameOf(column), opening);
  opening += ":[";
  std::array<int16_t, kBatch> definitions{};
  std::array<int16_t, kBatch> repetitions{};
  std::array<parquet::ByteArray, kBatch> values;
  std::string row;
  const auto print = [&] {
    if (!row.empty()) std::puts((row += "]}").c_str());
  };
  while (reader.HasNext()) {
    int64_t present = 0;
    const int64_t count =
        reader.ReadBatch(kBatch, definitions.data(), repetitions.data(), values.data(), &present);
    for (int i = 0, next = 0; i < count; ++i) {
      if (repetitions[i] == 0) {
        print();
        row = opening;
      }
      if (definitions[i] == column.max_definition_level()) {
        AppendString(std::string_view(values[next++]), row += row.back() == '[' ? "" : ",");
      } else if (column.max_repetition_level() == 0) {
        row += "null";
      }
    }
  }
  print();
}

void Run(const std::string& path, const char* wanted) {
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();  // A row group may be larger than the memory.
  properties.set_page_checksum_verification(true);
  const auto file = parquet::ParquetFileReader::OpenFile(path, /*memory_map=*/false, properties);
  const auto metadata = file->metadata();
  if (wanted == nullptr) std::puts(std::to_string(metadata->num_rows()).c_str());
  for (int i = 0; i < metadata->num_columns(); ++i) {
    const parquet::ColumnDescriptor& column = *metadata->schema()->Column(i);
    if (!HoldsText(column)) continue;
    if (wanted == nullptr) std::puts(NameOf(column).c_str());
    if (wanted == nullptr || NameOf(column) != wanted) continue;
    for (int group = 0; group < metadata->num_row_groups(); ++group) {
      PrintRows(dynamic_cast<parquet::ByteArrayReader&>(*file->RowGroup(group)->Column(i)));
    }
    return;
  }
  if (wanted != nullptr) throw std::runtime_error("it has no such column");
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 2)
      throw std::runtime_error("drover-parquet is started by drover. See: drover --help");
    Run(argv[1], argv[2]);
    return std::fflush(stdout) == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 2;
  }
}
