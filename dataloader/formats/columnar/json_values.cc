#include "dataloader/formats/columnar/json_values.h"

#include <arrow/util/base64.h>
#include <arrow/util/float16.h>
#include <arrow/util/utf8.h>
#include <arrow/visit_array_inline.h>
#include <parquet/exception.h>

#include <cmath>
#include <format>
#include <stdexcept>

namespace drover {
namespace {

// The offsets in an Arrow file are checked as they are used. Checking a whole batch first would
// bring all of it into memory.
void CheckOffsets(int64_t begin, int64_t end, int64_t size) {
  if (begin < 0 || begin > end || end > size) throw std::runtime_error("an offset is out of range");
}

// Ends a list or an object whose members are each followed by a comma, and adds a comma itself.
void Close(char bracket, std::string& json) {
  if (json.back() == ',') json.pop_back();
  json += {bracket, ','};
}

// The visitor that appends one value of an array of any type, followed by a comma.
class ValueWriter {
 public:
  // If `keeps_nesting`, the value is written as AppendJsonRecord describes. Otherwise it is written
  // as AppendJsonValues does with `fields`.
  static void Append(const arrow::Array& array, int64_t index, bool keeps_nesting,
                     std::span<const int> fields, std::string& json) {
    CheckOffsets(index, index + 1, array.length());
    ValueWriter writer(index, keeps_nesting, fields, json);
    if (array.IsValid(index)) {
      PARQUET_THROW_NOT_OK(arrow::VisitArrayInline(array, &writer));
    } else if (keeps_nesting) {
      json += "null,";
    }
  }

  template <typename Array>
  arrow::Status Visit(const Array& array) {
    if constexpr (std::is_same_v<Array, arrow::StructArray>) {
      AppendStruct(array);
    } else if constexpr (std::is_base_of_v<arrow::BaseListType, typename Array::TypeClass>) {
      if (keeps_nesting_) json_ += '[';
      const int64_t begin = array.value_offset(index_);
      for (int64_t i = 0; i < array.value_length(index_); ++i)
        AppendInner(*array.values(), begin + i);
      if (keeps_nesting_) Close(']', json_);
    } else if constexpr (std::is_same_v<Array, arrow::DictionaryArray>) {
      AppendInner(*array.dictionary(), array.GetValueIndex(index_));
    } else if constexpr (std::is_same_v<Array, arrow::ExtensionArray>) {
      AppendInner(*array.storage(), index_);
    } else {
      AppendScalar(array);
      json_ += ',';
    }
    return arrow::Status::OK();
  }

 private:
  ValueWriter(int64_t index, bool keeps_nesting, std::span<const int> fields, std::string& json)
      : index_(index), keeps_nesting_(keeps_nesting), fields_(fields), json_(json) {}

  void AppendInner(const arrow::Array& array, int64_t index) {
    Append(array, index, keeps_nesting_, fields_, json_);
  }

  void AppendStruct(const arrow::StructArray& array) {
    if (!keeps_nesting_)
      return Append(*array.field(fields_[0]), index_, keeps_nesting_, fields_.subspan(1), json_);
    json_ += '{';
    for (int i = 0; i < array.num_fields(); ++i) {
      AppendJsonString(array.type()->field(i)->name(), json_);
      json_ += ':';
      AppendInner(*array.field(i), index_);
    }
    Close('}', json_);
  }

  template <typename Array>
  void AppendScalar(const Array& array) {
    if constexpr (arrow::is_base_binary_type<typename Array::TypeClass>::value) {
      CheckOffsets(array.value_offset(index_), array.value_offset(index_ + 1),
                   array.value_data() == nullptr ? 0 : array.value_data()->size());
      AppendBytes(array.GetView(index_), Array::TypeClass::is_utf8);
    } else if constexpr (std::is_base_of_v<arrow::BinaryViewArray, Array>) {
      PARQUET_THROW_NOT_OK(array.Slice(index_, 1)->ValidateFull());
      AppendBytes(array.GetView(index_), Array::TypeClass::is_utf8);
    } else if constexpr (std::is_same_v<Array, arrow::FixedSizeBinaryArray>) {
      AppendJsonString(arrow::util::base64_encode(array.GetView(index_)), json_);
    } else if constexpr (std::is_same_v<Array, arrow::HalfFloatArray>) {
      AppendNumber(arrow::util::Float16::FromBits(array.Value(index_)).ToFloat());
    } else if constexpr (arrow::is_number_type<typename Array::TypeClass>::value) {
      AppendNumber(array.Value(index_));
    } else {
      // Arrow's text for a boolean or a decimal is JSON already. A date or time needs quotes.
      PARQUET_ASSIGN_OR_THROW(const auto scalar, array.GetScalar(index_));
      if (array.type_id() == arrow::Type::BOOL ||
          (arrow::is_decimal(array.type_id()) && !keeps_nesting_)) {
        json_ += scalar->ToString();
      } else {
        AppendJsonString(scalar->ToString(), json_);
      }
    }
  }

  // Older writers do not mark their strings as such, so unmarked bytes may be text too.
  void AppendBytes(std::string_view bytes, bool is_marked_as_text) {
    if (arrow::util::ValidateUTF8(bytes) &&
        (is_marked_as_text || bytes.find('\0') == std::string_view::npos)) {
      AppendJsonString(bytes, json_);
    } else if (keeps_nesting_) {
      AppendJsonString(arrow::util::base64_encode(bytes), json_);
    } else {
      json_ += "binary";
    }
  }

  template <typename Number>
  void AppendNumber(Number number) {
    if (keeps_nesting_ && std::isinf(static_cast<double>(number))) {
      json_ += number > 0 ? R"("Infinity")" : R"("-Infinity")";
    } else {
      json_ += std::isfinite(static_cast<double>(number)) ? std::format("{}", number) : "null";
    }
  }

  int64_t index_;
  bool keeps_nesting_;
  std::span<const int> fields_;
  std::string& json_;
};

}  // namespace

// U+FEFF is escaped, because LineReader would drop it as a byte-order mark and so shift the offsets
// of SQuAD's answers.
void AppendJsonString(std::string_view text, std::string& json) {
  constexpr std::string_view kHex = "0123456789abcdef";
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  json += '"';
  size_t copied = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ') {
      json += text.substr(copied, i - copied);
      json += {'\\', 'u', '0', '0', kHex[c >> 4], kHex[c & 15]};
      copied = i + 1;
    } else if (c == kByteOrderMark[0] && text.substr(i).starts_with(kByteOrderMark)) {
      json.append(text.substr(copied, i - copied)).append("\\ufeff");
      copied = i + kByteOrderMark.size();
    }
  }
  json.append(text.substr(copied)) += '"';
}

void AppendJsonValues(const arrow::Array& array, int64_t index, std::span<const int> fields,
                      std::string& json) {
  ValueWriter::Append(array, index, /*keeps_nesting=*/false, fields, json);
}

void AppendJsonRecord(const arrow::StructArray& rows, int64_t index, std::string& json) {
  ValueWriter::Append(rows, index, /*keeps_nesting=*/true, {}, json);
  json.pop_back();
}

}  // namespace drover
