// Collects the fields of a stream of records, and a type for each, as a table needs them up front.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "common/json.h"

namespace drover {

// A column of a table. drover-parquet knows these types: bool, int64, float, double, string and
// entity, each also with "[]" after it for a list.
struct TableColumn {
  std::string name;
  std::string type;
};

class FieldTypes {
 public:
  // Takes one record's fields. Returns an error if there are too many different ones.
  absl::Status Add(const Json& fields);

  // Returns a column for each field, in order of first appearance. One whose values fit no other
  // type is a string, and then holds the JSON text of those that are not.
  std::vector<TableColumn> columns() const;

 private:
  std::vector<TableColumn> columns_;  // A type is empty, or "[]", while all values are null.
  absl::flat_hash_map<std::string, size_t> indices_;
};

}  // namespace drover
