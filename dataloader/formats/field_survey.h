// Checks a text field that was chosen by its name against the values in a file's first records.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "common/status.h"

namespace drover {

// Returns whether `field` of a JSON record is so long that no survey is needed to take it for text.
bool HasLongText(std::string& record, const std::string& field);

// Measures the fields of a file's first records.
class FieldSurvey {
 public:
  // Adds one value of the field `name`. Empty text is ignored.
  void AddText(const std::string& name, std::string_view text);

  // Adds the fields of a JSON record, and those of its nested objects as paths such as meta.body. A
  // malformed record is ignored. May add to the string's capacity.
  void AddJson(std::string& record);

  // Counts a record of `bytes` whose values have been added. Returns whether more records are
  // needed to judge the field `named`.
  bool NeedsMore(const std::string& named, size_t bytes);

  // Returns the field to read: `named`, unless that holds identifiers and one other field holds
  // prose. Returns BadInput, which points to --text-field, if the choice is in doubt.
  absl::StatusOr<std::string> Choose(const std::string& named) const;

 private:
  struct Field {
    int64_t values = 0;
    int64_t words = 0;
    int64_t identifiers = 0;  // The values that look like "doc-17", a URL or a path.
    int64_t sentences = 0;    // The values that end as a sentence does.
    bool has_long_value = false;
    std::string example;  // The start of the first value, quoted.
  };

  std::map<std::string, Field> fields_;
  int records_ = 0;
  size_t bytes_ = 0;
};

}  // namespace drover
