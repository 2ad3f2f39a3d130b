#include "dataloader/formats/columnar/columnar_file.h"

#include <arrow/extension_type.h>

#include <fstream>

namespace drover {
namespace {

// Adds the leaves under a field of `type` to `columns`. `column` has the field's path, and `leaves`
// counts all leaves so far, including those that are left out.
void AddColumns(const arrow::DataType& type, Column column, int& leaves,
                std::vector<Column>& columns) {
  const arrow::Type::type id = type.id();
  if (id == arrow::Type::EXTENSION) {
    const auto& storage = *static_cast<const arrow::ExtensionType&>(type).storage_type();
    AddColumns(storage, std::move(column), leaves, columns);
  } else if (id == arrow::Type::DICTIONARY) {
    const auto& values = *static_cast<const arrow::DictionaryType&>(type).value_type();
    AddColumns(values, std::move(column), leaves, columns);
  } else if (arrow::is_list_like(id) || arrow::is_list_view(id)) {
    // The name of a list's element, such as "item", is no part of the path.
    column.is_list = true;
    AddColumns(*type.field(0)->type(), std::move(column), leaves, columns);
  } else if (id == arrow::Type::STRUCT) {
    for (int i = 0; i < type.num_fields(); ++i) {
      Column inner = column;
      inner.name += "." + type.field(i)->name();
      inner.path.push_back(i);
      AddColumns(*type.field(i)->type(), std::move(inner), leaves, columns);
    }
  } else {
    column.leaf = leaves++;
    column.holds_bytes = arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id);
    if (id != arrow::Type::FIXED_SIZE_BINARY && !arrow::is_union(id)) {
      columns.push_back(std::move(column));
    }
  }
}

}  // namespace

std::vector<Column> ListColumns(const arrow::Schema& schema) {
  std::vector<Column> columns;
  int leaves = 0;
  for (int i = 0; i < schema.num_fields(); ++i) {
    const arrow::Field& field = *schema.field(i);
    AddColumns(*field.type(), {.name = field.name(), .path = {i}}, leaves, columns);
  }
  return columns;
}

std::unique_ptr<ColumnarFile> OpenColumnarFile(const std::string& path) {
  // A Parquet file starts with "PAR", and an Arrow file with "ARROW1" or the byte 0xFF.
  const int first = std::ifstream(path, std::ios::binary).get();
  return first == 'A' || first == 0xFF ? OpenArrowFile(path) : OpenParquetFile(path);
}

}  // namespace drover
