// drover-parquet columns FILE        the number of rows, then each column of text, a line each
// drover-parquet column FILE NAME    that column as JSONL
// drover-parquet rows FILE           all columns of text and numbers as JSONL
#include <parquet/api/reader.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <format>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr int kBatch = 64;

using ValueSink = std::function<void(const std::string&)>;

// A list's inner levels are no part of the name that its user knows.
std::string NameOf(const parquet::ColumnDescriptor& column) {
  std::string name = column.path()->ToDotString();
  for (const std::string_view inner : {".list.element", ".list.item"}) {
    for (size_t at = name.find(inner); at != std::string::npos; at = name.find(inner)) {
      name.erase(at, inner.size());
    }
  }
  return name;
}

// Bytes that are not UTF-8 pass through, for the reader of the lines to find. That reader would
// drop a byte-order mark, and so shift the offsets of answers.
void Append(std::string_view text, std::string& json) {
  constexpr std::string_view kHex = "0123456789abcdef";
  constexpr std::string_view kMark = "\uFEFF";
  json += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ') {
      json += {'\\', 'u', '0', '0', kHex[c >> 4], kHex[c & 15]};
      continue;
    }
    json += c;
    if (c == kMark.back() && json.ends_with(kMark)) {
      json.replace(json.size() - kMark.size(), kMark.size(), "\\ufeff");
    }
  }
  json += '"';
}

void Append(parquet::ByteArray text, std::string& json) { Append(std::string_view(text), json); }

template <typename Number>
  requires std::is_arithmetic_v<Number>
void Append(Number number, std::string& json) {
  json += std::isfinite(static_cast<double>(number)) ? std::format("{}", number) : "null";
}

// Gives `take` each row's value as JSON.
template <typename Reader>
void ReadValues(parquet::ColumnReader& untyped, const ValueSink& take) {
  auto& reader = dynamic_cast<Reader&>(untyped);
  const parquet::ColumnDescriptor& column = *reader.descr();
  const bool is_list = column.max_repetition_level() > 0;
  std::array<int16_t, kBatch> definitions{};
  std::array<int16_t, kBatch> repetitions{};
  std::array<typename Reader::T, kBatch> values{};
  std::string row;
  const auto finish = [&] {
    if (!row.empty()) take(is_list ? row += ']' : row);
    row = is_list ? "[" : "";
  };
  while (reader.HasNext()) {
    int64_t present = 0;
    const int64_t count =
        reader.ReadBatch(kBatch, definitions.data(), repetitions.data(), values.data(), &present);
    for (int i = 0, next = 0; i < count; ++i) {
      if (repetitions[i] == 0) finish();
      if (definitions[i] == column.max_definition_level()) {
        if (row.size() > 1) row += ',';
        Append(values[next++], row);
      } else if (!is_list) {
        row = "null";
      }
    }
  }
  finish();
}

// Does nothing with a column of another type.
void ReadColumn(parquet::ColumnReader& reader, const ValueSink& take) {
  switch (reader.type()) {
    case parquet::Type::BYTE_ARRAY:
      return ReadValues<parquet::ByteArrayReader>(reader, take);
    case parquet::Type::BOOLEAN:
      return ReadValues<parquet::BoolReader>(reader, take);
    case parquet::Type::INT32:
      return ReadValues<parquet::Int32Reader>(reader, take);
    case parquet::Type::INT64:
      return ReadValues<parquet::Int64Reader>(reader, take);
    case parquet::Type::FLOAT:
      return ReadValues<parquet::FloatReader>(reader, take);
    case parquet::Type::DOUBLE:
      return ReadValues<parquet::DoubleReader>(reader, take);
    default:
      return;
  }
}

std::string KeyOf(const parquet::ColumnReader& reader) {
  std::string key;
  Append(NameOf(*reader.descr()), key);
  return key + ":";
}

void PrintTextColumns(const parquet::FileMetaData& metadata) {
  std::puts(std::to_string(metadata.num_rows()).c_str());
  for (int i = 0; i < metadata.num_columns(); ++i) {
    const parquet::ColumnDescriptor& column = *metadata.schema()->Column(i);
    if (column.physical_type() == parquet::Type::BYTE_ARRAY) std::puts(NameOf(column).c_str());
  }
}

void PrintColumn(parquet::ParquetFileReader& file, std::string_view name) {
  const auto metadata = file.metadata();
  for (int i = 0; i < metadata->num_columns(); ++i) {
    if (NameOf(*metadata->schema()->Column(i)) != name) continue;
    for (int group = 0; group < metadata->num_row_groups(); ++group) {
      const auto reader = file.RowGroup(group)->Column(i);
      ReadColumn(*reader, [opening = "{" + KeyOf(*reader)](const std::string& value) {
        std::puts((opening + value + "}").c_str());
      });
    }
    return;
  }
  throw std::runtime_error("it has no such column");
}

// Holds one row group at a time.
void PrintRows(parquet::ParquetFileReader& file) {
  for (int group = 0; group < file.metadata()->num_row_groups(); ++group) {
    std::vector<std::string> rows;
    for (int i = 0; i < file.metadata()->num_columns(); ++i) {
      const auto reader = file.RowGroup(group)->Column(i);
      size_t next = 0;
      ReadColumn(*reader, [&, key = KeyOf(*reader)](const std::string& value) {
        std::string& row = next++ < rows.size() ? rows[next - 1] : rows.emplace_back();
        row.append(row.empty() ? "{" : ",").append(key).append(value);
      });
    }
    for (std::string& row : rows) std::puts((row += '}').c_str());
  }
}

void Run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) {
    throw std::runtime_error("drover-parquet is started by drover. See: drover --help");
  }
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();  // A row group may be larger than the memory.
  properties.set_page_checksum_verification(true);
  const auto file =
      parquet::ParquetFileReader::OpenFile(arguments[1], /*memory_map=*/false, properties);
  if (arguments[0] == "columns") {
    PrintTextColumns(*file->metadata());
  } else if (arguments[0] == "column") {
    PrintColumn(*file, arguments.at(2));
  } else {
    PrintRows(*file);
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
