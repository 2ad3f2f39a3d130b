#include "common/job/job_values.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace drover {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

absl::Status CheckRange(const FieldDescriptor& field, double value) {
  const google::protobuf::FieldOptions& options = field.options();
  const auto refuse = [&](std::string_view relation, double bound) {
    return BadInput("is %.15g, but must be %s %.15g", value, relation, bound);
  };
  if (options.HasExtension(at_least) && value < options.GetExtension(at_least)) {
    return refuse("at least", options.GetExtension(at_least));
  }
  if (options.HasExtension(above) && value <= options.GetExtension(above)) {
    return refuse("above", options.GetExtension(above));
  }
  if (options.HasExtension(at_most) && value > options.GetExtension(at_most)) {
    return refuse("at most", options.GetExtension(at_most));
  }
  if (options.HasExtension(below) && value >= options.GetExtension(below)) {
    return refuse("below", options.GetExtension(below));
  }
  // Integers pass through a double, which holds them exactly below 2^53.
  const double largest = field.cpp_type() == FieldDescriptor::CPPTYPE_INT32
                             ? std::numeric_limits<int32_t>::max()
                             : 9e15;
  if (field.cpp_type() != FieldDescriptor::CPPTYPE_DOUBLE && value > largest) {
    return refuse("at most", largest);
  }
  return absl::OkStatus();
}

// std::format gives the shortest text that reads back exactly. YAML 1.1 reads an exponent as a
// number only after a decimal point, so 1e-06 becomes 1.0e-06.
std::string FormatDouble(double value) {
  std::string number = std::format("{}", value);
  if (number.find('.') == std::string::npos) absl::StrReplaceAll({{"e", ".0e"}}, &number);
  return number;
}

absl::Status SetNumber(Message& message, const FieldDescriptor& field, std::string_view text) {
  const bool whole = field.cpp_type() != FieldDescriptor::CPPTYPE_DOUBLE;
  const bool may_be_auto = field.options().GetExtension(automatic);
  double value = 0;
  if (!may_be_auto || text != "auto") {
    if (!absl::SimpleAtod(absl::StrReplaceAll(text, {{"_", ""}}), &value) ||
        !std::isfinite(value) || (whole && value != std::floor(value))) {
      return BadInput("is '%s', but must be a %snumber%s", text, whole ? "whole " : "",
                      may_be_auto ? " or auto" : "");
    }
    RETURN_IF_ERROR(CheckRange(field, value));
  }
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (field.is_repeated() && !whole) {
    reflection.AddDouble(&message, &field, value);
  } else if (field.is_repeated()) {
    reflection.AddInt32(&message, &field, static_cast<int32_t>(value));
  } else if (!whole) {
    reflection.SetDouble(&message, &field, value);
  } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_INT32) {
    reflection.SetInt32(&message, &field, static_cast<int32_t>(value));
  } else {
    reflection.SetInt64(&message, &field, static_cast<int64_t>(value));
  }
  return absl::OkStatus();
}

absl::Status SetEnum(Message& message, const FieldDescriptor& field, std::string_view text) {
  std::vector<std::string> names;
  for (int i = 0; i < field.enum_type()->value_count(); ++i) {
    names.push_back(EnumName(*field.enum_type()->value(i)));
    if (names.back() == absl::AsciiStrToLower(text)) {
      message.GetReflection()->SetEnum(&message, &field, field.enum_type()->value(i));
      return absl::OkStatus();
    }
  }
  return BadInput("is '%s', but must be one of: %s", text, absl::StrJoin(names, ", "));
}

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t substitute = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({substitute, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string EnumName(const google::protobuf::EnumValueDescriptor& value) {
  // The prefix is the type's name with an underscore after each word: PairTask, PAIR_TASK_.
  const std::string_view type = value.type()->name();
  const size_t prefix = type.size() + std::ranges::count_if(type, absl::ascii_isupper);
  return absl::AsciiStrToLower(value.name().substr(prefix));
}

absl::Status SetValue(Message& message, const FieldDescriptor& field, std::string_view text) {
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_STRING:
      if (field.is_repeated()) {
        message.GetReflection()->AddString(&message, &field, std::string(text));
      } else {
        message.GetReflection()->SetString(&message, &field, std::string(text));
      }
      return absl::OkStatus();
    case FieldDescriptor::CPPTYPE_BOOL: {
      bool value = false;
      if (!absl::SimpleAtob(text, &value)) {
        return BadInput("is '%s', but must be true or false", text);
      }
      message.GetReflection()->SetBool(&message, &field, value);
      return absl::OkStatus();
    }
    case FieldDescriptor::CPPTYPE_ENUM:
      return SetEnum(message, field, text);
    default:
      return SetNumber(message, field, text);
  }
}

std::string FormatListedNumber(const Message& message, const FieldDescriptor& field, int index) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  return field.cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE
             ? FormatDouble(reflection.GetRepeatedDouble(message, &field, index))
             : absl::StrCat(reflection.GetRepeatedInt32(message, &field, index));
}

std::string FormatValue(const Message& message, const FieldDescriptor& field) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::string number;
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_STRING:
      return reflection.GetString(message, &field);
    case FieldDescriptor::CPPTYPE_BOOL:
      return reflection.GetBool(message, &field) ? "true" : "false";
    case FieldDescriptor::CPPTYPE_ENUM:
      return EnumName(*reflection.GetEnum(message, &field));
    case FieldDescriptor::CPPTYPE_INT32:
      number = absl::StrCat(reflection.GetInt32(message, &field));
      break;
    case FieldDescriptor::CPPTYPE_INT64:
      number = absl::StrCat(reflection.GetInt64(message, &field));
      break;
    default:
      number = FormatDouble(reflection.GetDouble(message, &field));
  }
  return number == "0" && field.options().GetExtension(automatic) ? "auto" : number;
}

std::string ClosestMatch(std::string_view word, const std::vector<std::string>& candidates) {
  word = word.substr(0, 100);  // This bounds the time spent on a very long word.
  return *std::ranges::min_element(candidates, {}, [word](const std::string& candidate) {
    // A substring counts as one edit, so that "batch" suggests "global_batch".
    const bool part = word.size() > 3 && candidate.find(word) != std::string::npos;
    return part ? 1 : EditDistance(word, candidate);
  });
}

}  // namespace drover
