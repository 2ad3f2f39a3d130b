// simdjson parses only the values that are asked for. So the NaN or the huge integer that Python
// may have written in another field does no harm.
#include "dataloader/formats/json_record.h"

#include <simdjson.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

namespace json = simdjson::ondemand;

struct Found {
  std::vector<std::string> names;  // Of the fields that could hold text, if none is wanted yet.
  std::vector<std::string_view> paragraphs;
  bool has_field = false;
  bool is_text = true;
};

void TakeText(json::value value, Found& found) {
  found.has_field = true;
  if (!value.is_string() && value.type() == json::json_type::array) {
    for (json::value element : value.get_array()) {
      found.is_text = found.is_text && element.is_string();
      if (found.is_text) found.paragraphs.push_back(element.get_string());
    }
  } else {
    found.is_text = value.is_string();
    if (found.is_text) found.paragraphs.push_back(value.get_string());
  }
}

// Notes the fields that might hold the text: any but a number or a boolean, and the strings one
// level down.
void NoteNames(std::string_view name, json::value value, Found& found) {
  json::json_type type = json::json_type::number;  // As NaN is.
  std::ignore = value.type().get(type);
  if (type == json::json_type::object && !NamesText(name, "")) {
    for (json::field inner : value.get_object()) {
      const std::string_view key = inner.unescaped_key(/*allow_replacement=*/true);
      if (inner.value().is_string()) found.names.push_back(absl::StrCat(name, ".", key));
    }
  } else if (type == json::json_type::string || type == json::json_type::array ||
             type == json::json_type::null || NamesText(name, "")) {
    found.names.emplace_back(name);
  }
}

// `wanted` may be a path such as meta.body.
void Search(json::object object, std::string_view wanted, Found& found) {
  for (json::field field : object) {
    const std::string_view name = field.unescaped_key(/*allow_replacement=*/true);
    json::value value = field.value();
    if (wanted.empty()) {
      NoteNames(name, value, found);
    } else if (name == wanted) {
      TakeText(value, found);
    } else if (wanted.starts_with(name) && wanted.substr(name.size()).starts_with(".") &&
               wanted.size() > name.size() + 1 && value.type() == json::json_type::object) {
      Search(value.get_object(), wanted.substr(name.size() + 1), found);
    }
  }
}

absl::StatusOr<Found> Examine(json::parser& parser, std::string& record, std::string_view wanted) {
  record.reserve(record.size() + simdjson::SIMDJSON_PADDING);
  try {
    json::document document = parser.iterate(record.data(), record.size(), record.capacity());
    Found found;
    if (document.is_string()) {
      return Found{.paragraphs = {document.get_string()}, .has_field = true};
    }
    Search(document.get_object(), wanted, found);
    if (document.at_end()) return found;
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::STRING_ERROR) {
      return BadInput("the text has a bad escape, or half of a surrogate pair. Repair the record.");
    }
  }
  return BadInput("not a whole JSON object. Repair or remove it.");
}

// A further remedy if `record` may be a whole table, and otherwise nothing.
std::string_view ReshapingAdvice(std::string_view record) {
  if (!absl::StrContains(record, "[") && !absl::StrContains(record, "\"0\":")) return "";
  return " If this one record holds all the documents, write each as a record of its own: with jq "
         "-c '.data[]', say, or pandas' orient='records'.";
}

absl::Status TakeDocument(json::parser& parser, std::string& record,
                          const std::function<std::string()>& where, Documents& documents) {
  std::string& field = documents.field;
  absl::StatusOr<Found> found = Examine(parser, record, field);
  if (found.ok() && field.empty() && !found->has_field) {
    const absl::StatusOr<size_t> chosen = ChooseTextField(found->names, "");
    if (!chosen.ok()) {
      const absl::Status unclear =
          BadInput("%s: %s%s", where(), chosen.status().message(), ReshapingAdvice(record));
      return found->names.size() > 1 ? unclear : documents.Reject(unclear);
    }
    field = found->names[*chosen];
    found = Examine(parser, record, field);
  }
  if (!found.ok()) return documents.Reject(Annotate(found.status(), where()));
  if (!found->has_field) {
    return documents.Reject(
        BadInput("%s: no field %s among: %s. Name the right one with --text-field.", where(),
                 Excerpt(field), ListFields(Examine(parser, record, "").value_or(Found()).names)));
  }
  if (!found->is_text) {
    return documents.Reject(
        BadInput("%s: %s is null or otherwise not text. Remove the record, or name another field "
                 "with --text-field.%s",
                 where(), Excerpt(field), ReshapingAdvice(record)));
  }
  for (const std::string_view text : found->paragraphs) RETURN_IF_ERROR(documents.AddLines(text));
  documents.EndRecord();
  return absl::OkStatus();
}

}  // namespace

JsonSink JsonDocuments(Documents& documents) {
  if (documents.field.empty()) documents.field = documents.options().text_field;
  return [&documents, parser = std::make_shared<json::parser>()](
             std::string& record, int64_t /*line*/, const std::function<std::string()>& where) {
    return TakeDocument(*parser, record, where, documents);
  };
}

}  // namespace drover
