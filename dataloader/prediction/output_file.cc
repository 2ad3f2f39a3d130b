#include "dataloader/prediction/output_file.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/csv.h"
#include "dataloader/formats/parquet.h"

namespace drover {
namespace {

Path RowsFile(Path parquet) { return parquet.concat(".rows"); }

std::string JoinCells(const std::vector<std::string>& cells, OutputFormat format) {
  return absl::StrJoin(cells, format == OutputFormat::kTsv ? "\t" : ",") + "\n";
}

// Returns a string as it is, null as nothing, and any other value as its JSON text.
std::string CellOf(const Json& value) {
  if (value.is_null()) return "";
  return CsvCell(value.is_string() ? value.get<std::string>() : Dump(value));
}

bool IsOneLine(const InputRecord& record) {
  return !record.json.empty() && record.json.find_first_of("\r\n") == std::string::npos;
}

bool HasInvalidValue(const Json& value) {
  return value.is_discarded() ||
         (value.is_structured() && std::any_of(value.begin(), value.end(), HasInvalidValue));
}

}  // namespace

absl::Status CheckWritable(const InputRecord& record, OutputFormat format) {
  if (format == OutputFormat::kJsonl && IsOneLine(record)) return absl::OkStatus();
  for (const auto& [name, value] : record.fields.items()) {
    if (!HasInvalidValue(value)) continue;
    return BadInput(
        "%s: the field %s is not valid JSON, so it cannot be copied. Correct or remove it.",
        record.item == nullptr ? "the input" : record.item->where(), Dump(name));
  }
  return absl::OkStatus();
}

absl::StatusOr<OutputFormat> OutputFormatOf(const Path& file) {
  const std::string ending = absl::AsciiStrToLower(file.extension().string());
  if (ending == ".jsonl" || ending == ".ndjson") return OutputFormat::kJsonl;
  if (ending == ".csv") return OutputFormat::kCsv;
  if (ending == ".tsv") return OutputFormat::kTsv;
  if (ending == ".parquet") return OutputFormat::kParquet;
  return BadInput(
      "--out is %s, but must end in .jsonl, .csv, .tsv or .parquet, or be - for "
      "standard output",
      file.string());
}

absl::StatusOr<OutputFile> OutputFile::Open(const Path& path, OutputLayout layout) {
  const OutputFormat format = layout.format;
  if (!layout.copied_files.empty()) layout.fields.clear();
  ASSIGN_OR_RETURN(FileWriter writer,
                   FileWriter::Open(format == OutputFormat::kParquet ? RowsFile(path) : path));
  OutputFile file(path, std::move(layout), std::move(writer));
  std::vector<std::string> header;
  for (const TableColumn& column : file.layout_.fields) {
    file.field_indices_[column.name] = header.size();
    header.push_back(CsvCell(column.name));
  }
  for (const TableColumn& column : file.layout_.added) header.push_back(CsvCell(column.name));
  if (format == OutputFormat::kCsv || format == OutputFormat::kTsv) {
    RETURN_IF_ERROR(file.writer_.Write(JoinCells(header, format)));
  }
  return file;
}

// Returns the record's value for each of layout_.fields.
std::vector<Json> OutputFile::ValuesOf(const Json& fields) const {
  std::vector<Json> values(layout_.fields.size());
  for (const auto& [name, value] : fields.items()) {
    const auto index = field_indices_.find(name);
    if (index != field_indices_.end()) values[index->second] = value;
  }
  return values;
}

std::string OutputFile::JsonLine(const InputRecord& record,
                                 std::span<const std::string> added) const {
  // The input's own text keeps every digit of its numbers.
  std::string line = IsOneLine(record) ? std::string(absl::StripAsciiWhitespace(record.json))
                                       : Dump(record.fields);
  line.pop_back();
  for (size_t i = 0; i < layout_.added.size(); ++i) {
    absl::StrAppend(&line, i == 0 && record.fields.empty() ? "" : ",", Dump(layout_.added[i].name),
                    ":", added.empty() ? "null" : added[i]);
  }
  return line + "}\n";
}

std::string OutputFile::TableLine(const Json& fields, std::span<const std::string> added) const {
  std::vector<std::string> cells;
  for (const Json& value : ValuesOf(fields)) cells.push_back(CellOf(value));
  for (const std::string& json : added) {
    cells.push_back(json.starts_with('[') ? CsvCell(json) : CellOf(Json::parse(json)));
  }
  cells.resize(layout_.fields.size() + layout_.added.size());
  return JoinCells(cells, layout_.format);
}

// Returns the row that drover-parquet takes: an object whose keys are the columns' numbers.
std::string OutputFile::ParquetLine(const Json& fields, std::span<const std::string> added) const {
  std::vector<std::string> members;
  for (const Json& value : ValuesOf(fields)) {
    const bool as_text =
        layout_.fields[members.size()].type == "string" && !value.is_string() && !value.is_null();
    members.push_back(
        absl::StrCat("\"", members.size(), "\":", Dump(as_text ? Json(Dump(value)) : value)));
  }
  for (const std::string& json : added)
    members.push_back(absl::StrCat("\"", members.size(), "\":", json));
  return absl::StrCat("{", absl::StrJoin(members, ","), "}\n");
}

absl::Status OutputFile::Write(const InputRecord& record, std::span<const std::string> added) {
  switch (layout_.format) {
    case OutputFormat::kJsonl:
      return writer_.Write(JsonLine(record, added));
    case OutputFormat::kParquet:
      return writer_.Write(ParquetLine(record.fields, added));
    default:
      return writer_.Write(TableLine(record.fields, added));
  }
}

absl::Status OutputFile::Close() && {
  if (layout_.format != OutputFormat::kParquet) return std::move(writer_).Close().status();
  RETURN_IF_ERROR(writer_.Flush());
  std::string schema;
  for (const auto* columns : {&layout_.fields, &layout_.added}) {
    for (const auto& [name, type] : *columns) {
      absl::StrAppend(&schema, type, " ", name.size(), " ", name);
    }
  }
  const Path schema_file = Path(path_).concat(".schema");
  RETURN_IF_ERROR(WriteFileWithoutSync(schema_file, schema));
  RETURN_IF_ERROR(WriteParquet(path_, schema_file, RowsFile(path_), layout_.copied_files));
  ASSIGN_OR_RETURN(FileWriter written, FileWriter::Open(path_, FileWriter::Mode::kAppend));
  return written.Sync();
}

}  // namespace drover
