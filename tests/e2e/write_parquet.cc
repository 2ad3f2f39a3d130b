// Writes Parquet and Arrow files for the end-to-end tests, with Arrow's own writers.
//
//   write_parquet IN.jsonl OUT [JSON]  converts the records, with the types that Arrow infers
//   write_parquet --types OUT          writes two rows of types that JSON lacks, for
//   test_parquet.py write_parquet --old-lists OUT      writes a SQuAD question with the list levels
//   of Hive and Avro
//
// If OUT ends in .arrow or .feather, it is an Arrow stream or an Arrow file. JSON is stored as
// Hugging Face's metadata.
#include <arrow/api.h>
#include <arrow/io/file.h>
#include <arrow/ipc/writer.h>
#include <arrow/json/from_string.h>
#include <arrow/json/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>

namespace {

constexpr int kRowsPerGroup = 7;

std::shared_ptr<arrow::Table> ReadJsonLines(const std::string& path) {
  const auto reader = arrow::json::TableReader::Make(
      arrow::default_memory_pool(), arrow::io::ReadableFile::Open(path).ValueOrDie(),
      arrow::json::ReadOptions::Defaults(), arrow::json::ParseOptions::Defaults());
  return reader.ValueOrDie()->Read().ValueOrDie();
}

std::shared_ptr<arrow::Table> TableOfManyTypes() {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  const auto add = [&](const char* name, const std::shared_ptr<arrow::DataType>& type,
                       const std::string& json) {
    fields.push_back(arrow::field(name, type));
    columns.push_back(arrow::json::ArrayFromJSONString(type, json).ValueOrDie());
  };
  add("text", arrow::large_utf8(), R"(["ba \"de\"\n\ufeffli", "ko"])");
  add("category", arrow::dictionary(arrow::int8(), arrow::utf8()), R"(["good", null])");
  add("decimal_in_int32", arrow::decimal128(5, 2), R"(["4.25", "-0.50"])");
  add("decimal_in_bytes", arrow::decimal128(30, 2), R"(["4.25", null])");
  add("float16", arrow::float16(), "[4.25, -0.5]");
  add("float32", arrow::float32(), "[0.1, NaN]");
  add("unsigned", arrow::uint32(), "[3000000000, 0]");
  add("small", arrow::int8(), "[-7, 65]");
  add("flag", arrow::boolean(), "[true, false]");
  add("day", arrow::date32(), "[365, null]");
  add("hash", arrow::fixed_size_binary(2), R"(["ab", "cd"])");
  add("image", arrow::struct_({{"bytes", arrow::binary()}}), "[[\"\x89PNG\"], [\"a\\u0000\"]]");
  add("answers",
      arrow::list(arrow::struct_({{"text", arrow::utf8()}, {"answer_start", arrow::int32()}})),
      R"([[{"text": "ba", "answer_start": 0}, null, {"text": "de", "answer_start": 4}], null])");
  add("tags", arrow::map(arrow::utf8(), arrow::int32()), R"([[["a", 1], ["b", 2]], []])");
  add("grid", arrow::list(arrow::list(arrow::float64())), "[[[1.5, null], [], [-Inf]], [null]]");
  return arrow::Table::Make(arrow::schema(fields), columns);
}

void WriteOldLists(const std::shared_ptr<arrow::io::OutputStream>& out) {
  using parquet::ConvertedType;
  using parquet::Repetition;
  using parquet::schema::GroupNode;
  using parquet::schema::PrimitiveNode;
  const auto bag = GroupNode::Make(
      "bag", Repetition::REPEATED,
      {PrimitiveNode::Make("array", Repetition::REQUIRED, parquet::Type::BYTE_ARRAY)});
  const auto array = PrimitiveNode::Make("array", Repetition::REPEATED, parquet::Type::INT32);
  const auto answers = GroupNode::Make(
      "answers", Repetition::REQUIRED,
      {GroupNode::Make("text", Repetition::REQUIRED, {bag}, ConvertedType::LIST),
       GroupNode::Make("answer_start", Repetition::REQUIRED, {array}, ConvertedType::LIST)});
  const auto writer = parquet::ParquetFileWriter::Open(
      out,
      std::static_pointer_cast<GroupNode>(GroupNode::Make("row", Repetition::REQUIRED, {answers})));
  const int16_t defined[] = {1, 1};
  const int16_t repeated[] = {0, 1};
  const parquet::ByteArray texts[] = {std::string_view("ba"), std::string_view("de")};
  const int32_t starts[] = {0, 3};
  parquet::RowGroupWriter& group = *writer->AppendRowGroup();
  static_cast<parquet::ByteArrayWriter*>(group.NextColumn())
      ->WriteBatch(2, defined, repeated, texts);
  static_cast<parquet::Int32Writer*>(group.NextColumn())->WriteBatch(2, defined, repeated, starts);
  writer->Close();
}

}  // namespace

// An exception aborts the program, which fails the test that ran it.
// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const std::string input = argv[1];
  const std::string name = argv[2];
  const auto out = arrow::io::FileOutputStream::Open(name).ValueOrDie();
  if (input == "--old-lists") {
    WriteOldLists(out);
    return 0;
  }
  auto table = input == "--types" ? TableOfManyTypes() : ReadJsonLines(input);
  if (argc > 3) {
    table = table->ReplaceSchemaMetadata(arrow::key_value_metadata({"huggingface"}, {argv[3]}));
  }
  if (name.ends_with(".arrow") || name.ends_with(".feather")) {
    const auto writer = name.ends_with(".arrow")
                            ? arrow::ipc::MakeStreamWriter(out, table->schema()).ValueOrDie()
                            : arrow::ipc::MakeFileWriter(out, table->schema()).ValueOrDie();
    return writer->WriteTable(*table, kRowsPerGroup).ok() && writer->Close().ok() ? 0 : 1;
  }
  // Spark stores small decimals as integers, and pyarrow stores Arrow's schema beside Parquet's.
  const arrow::Status status = parquet::arrow::WriteTable(
      *table, arrow::default_memory_pool(), out, kRowsPerGroup,
      parquet::WriterProperties::Builder().enable_store_decimal_as_integer()->build(),
      parquet::ArrowWriterProperties::Builder().store_schema()->build());
  return status.ok() ? 0 : 1;
}
