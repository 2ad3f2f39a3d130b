#include "dataloader/formats/json_record.h"

#include <simdjson.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// simdjson's On-Demand API parses a value only when it is asked for, and skips the others by
// counting brackets. Its conversions throw simdjson_error.
namespace json = simdjson::ondemand;

std::string_view KeyOf(json::field& field) {
  return field.unescaped_key(/*allow_replacement=*/true);
}

// Decides whether a record is valid, for corpora and labelled files alike, and gives access to its
// values. Strings that come from a record are valid until the next call of Parse.
class RecordParser {
 public:
  // Calls `read` with the record's json::document. `read` must go through all the fields of the
  // object, but need not look at their values. Adds to the capacity of `record`.
  template <typename Read>
  absl::Status Parse(std::string& record, const Read& read) {
    record.reserve(record.size() + simdjson::SIMDJSON_PADDING);
    record_end_ = record.data() + record.size();
    try {
      json::document document = outer_.iterate(record.data(), record.size(), record.capacity());
      read(document);
      if (document.at_end()) return absl::OkStatus();
    } catch (const simdjson::simdjson_error& error) {
      if (error.error() == simdjson::STRING_ERROR) {
        return BadInput(
            "the text has a bad escape, or half of a surrogate pair. Repair the record.");
      }
    }
    return BadInput("not a whole JSON object. Repair or remove it.");
  }

  // Calls `read` with `container`, an array or object that is one of the record's fields. Returns
  // false if the container is malformed. simdjson cannot go on after a syntax error, so a second
  // parser reads the container, and the rest of the record stays readable.
  template <typename Read>
  bool TryRead(json::value container, const Read& read) {
    // raw_json() would give the same text, but fails the whole record if a first key is malformed.
    const char* const begin = container.raw_json_token().begin();
    const std::string_view rest(begin, record_end_);
    const std::string_view text = rest.substr(0, JsonValueLength(rest));
    try {
      // The record's padding lies after `text` too.
      json::document document =
          inner_.iterate(text.data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING);
      read(document.get_value().value());
      return true;
    } catch (const simdjson::simdjson_error&) {
      return false;
    }
  }

 private:
  json::parser outer_;
  json::parser inner_;
  const char* record_end_ = nullptr;
};

// Converts one record of a labelled file to a Json tree.
class TreeBuilder {
 public:
  explicit TreeBuilder(RecordParser& parser) : parser_(parser) {}

  ParsedRecord Build(json::object record) {
    ParsedRecord parsed;
    parsed.fields = BuildObject(record, [&](std::string_view key, json::value value) {
      Json tree = Json::value_t::discarded;
      if (value.is_scalar()) {
        tree = BuildScalar(value);
      } else if (!parser_.TryRead(value, [&](json::value inner) { tree = BuildValue(inner, 1); })) {
        has_malformed_value_ = true;
      }
      if (has_malformed_value_ && !parsed.malformed_field) parsed.malformed_field = key;
      return tree;
    });
    return parsed;
  }

 private:
  template <typename BuildField>
  static Json BuildObject(json::object object, const BuildField& build_field) {
    std::vector<std::string> keys;
    std::vector<Json> values;
    for (json::field field : object) {
      keys.emplace_back(KeyOf(field));
      values.push_back(build_field(keys.back(), field.value()));
    }
    return MakeJsonObject(keys, std::move(values));
  }

  // `depth` counts the arrays and objects around `value`.
  Json BuildValue(json::value value, int depth) {
    // CheckJsonFitsInMemory counts brackets, so a stray closing bracket can hide values from it.
    if (++values_ > kMaxJsonValues || (depth >= kMaxJsonDepth && !value.is_scalar())) {
      throw simdjson::simdjson_error(simdjson::CAPACITY);
    }
    if (value.is_scalar()) return BuildScalar(value);
    if (value.type() == json::json_type::object) {
      return BuildObject(value.get_object(), [&](std::string_view /*key*/, json::value inner) {
        return BuildValue(inner, depth + 1);
      });
    }
    Json array = Json::array();
    for (json::value element : value.get_array()) array.push_back(BuildValue(element, depth + 1));
    return array;
  }

  Json BuildScalar(json::value value) {
    const std::string_view token = absl::StripTrailingAsciiWhitespace(value.raw_json_token());
    if (token.starts_with('"')) {
      if (std::string_view text; value.get(text) == simdjson::SUCCESS) return text;
    } else if (token == "true" || token == "false") {
      return token == "true";
    } else if (token == "null" || token == "NaN" || token == "Infinity" || token == "-Infinity") {
      return nullptr;
    } else if (int64_t integer = 0; value.get(integer) == simdjson::SUCCESS) {
      return integer;
    } else if (uint64_t large = 0; value.get(large) == simdjson::SUCCESS) {
      return large;
    } else if (double real = 0; value.get(real) == simdjson::SUCCESS) {
      return real;
    }
    has_malformed_value_ = true;
    return Json::value_t::discarded;
  }

  RecordParser& parser_;
  int values_ = 0;
  bool has_malformed_value_ = false;
};

// The result of searching one record of a corpus for its text field.
struct TextSearch {
  std::vector<std::string> candidates;  // Fields that could hold text. Only if no field was wanted.
  std::vector<std::string_view> paragraphs;
  bool has_field = false;
  bool is_text = true;  // False if the field is neither a string nor a list of strings.
};

void TakeText(json::value value, TextSearch& found) {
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

// Collects the text of the field `wanted`, which may be a path such as meta.body.
void FindText(json::object object, std::string_view wanted, TextSearch& found) {
  for (json::field field : object) {
    const std::string_view name = KeyOf(field);
    json::value value = field.value();
    if (name == wanted) {
      TakeText(value, found);
    } else if (wanted.starts_with(name) && wanted.substr(name.size()).starts_with(".") &&
               wanted.size() > name.size() + 1 && value.type() == json::json_type::object) {
      FindText(value.get_object(), wanted.substr(name.size() + 1), found);
    }
  }
}

// Lists the fields that could hold the text: strings, lists, nulls, fields with a usual name for
// text, and the strings of nested objects, as paths such as meta.body.
std::vector<std::string> ListCandidates(RecordParser& parser, json::object record) {
  std::vector<std::string> names;
  for (json::field field : record) {
    const std::string_view name = KeyOf(field);
    json::value value = field.value();
    const json::json_type type = value.type();
    if (type == json::json_type::string || type == json::json_type::array ||
        type == json::json_type::null || NamesText(name, "")) {
      names.emplace_back(name);
    } else if (type == json::json_type::object) {
      parser.TryRead(value, [&](json::value object) {
        for (json::field inner : object.get_object()) {
          const std::string_view key = KeyOf(inner);
          if (inner.value().is_string()) names.push_back(absl::StrCat(name, ".", key));
        }
      });
    }
  }
  return names;
}

// Finds the text of `record` in the field `wanted`, or lists the candidates if `wanted` is empty.
absl::StatusOr<TextSearch> Search(RecordParser& parser, std::string& record,
                                  std::string_view wanted) {
  TextSearch found;
  RETURN_IF_ERROR(parser.Parse(record, [&](json::document& document) {
    if (document.is_string()) {
      found = {.paragraphs = {document.get_string()}, .has_field = true};
    } else if (wanted.empty()) {
      found.candidates = ListCandidates(parser, document.get_object());
    } else {
      FindText(document.get_object(), wanted, found);
    }
  }));
  return found;
}

// Returns advice to add to an error if `record` may hold a whole table of documents, or else "".
std::string_view ReshapingAdvice(std::string_view record) {
  if (!absl::StrContains(record, "[") && !absl::StrContains(record, "\"0\":")) return "";
  return " If this one record holds all the documents, write each as a record of its own: with jq "
         "-c '.data[]', say, or pandas' orient='records'.";
}

// Adds the text of `record` to `documents`. The first object of a file chooses the text field.
absl::Status TakeDocument(RecordParser& parser, std::string& record,
                          const std::function<std::string()>& where, Documents& documents) {
  std::string& field = documents.field;
  absl::StatusOr<TextSearch> found = Search(parser, record, field);
  if (found.ok() && field.empty() && !found->has_field) {
    const absl::StatusOr<size_t> chosen = ChooseTextField(found->candidates, "");
    if (!chosen.ok()) {
      const absl::Status unclear =
          BadInput("%s: %s%s", where(), chosen.status().message(), ReshapingAdvice(record));
      return found->candidates.size() > 1 ? unclear : documents.Reject(unclear);
    }
    field = found->candidates[*chosen];
    found = Search(parser, record, field);
  }
  if (!found.ok()) return documents.Reject(Annotate(found.status(), where()));
  if (!found->has_field) {
    return documents.Reject(BadInput(
        "%s: no field %s among: %s. Name the right one with --text-field.", where(), Excerpt(field),
        ListFields(Search(parser, record, "").value_or(TextSearch()).candidates)));
  }
  if (!found->is_text) {
    return documents.Reject(
        BadInput("%s: %s is null or otherwise not text. Remove the record, or name another field "
                 "with --text-field.%s",
                 where(), Excerpt(field), ReshapingAdvice(record)));
  }
  return documents.AddRecord(found->paragraphs);
}

}  // namespace

JsonSink JsonDocuments(Documents& documents) {
  if (documents.field.empty()) documents.field = documents.options().text_field;
  return [&documents, parser = std::make_shared<RecordParser>()](
             std::string& record, int64_t /*line*/, const std::function<std::string()>& where) {
    return TakeDocument(*parser, record, where, documents);
  };
}

std::string TextFieldByName(std::string& record) {
  RecordParser parser;
  const TextSearch found = Search(parser, record, "").value_or(TextSearch());
  const absl::StatusOr<size_t> chosen = ChooseTextField(found.candidates, "");
  return chosen.ok() ? found.candidates[*chosen] : "";
}

std::string StartOfText(std::string& record, std::string_view field, size_t bytes) {
  RecordParser parser;
  const TextSearch found = Search(parser, record, field).value_or(TextSearch());
  return std::string(found.paragraphs.empty() ? "" : found.paragraphs[0].substr(0, bytes));
}

JsonTreeParser MakeJsonTreeParser() {
  return [parser = std::make_shared<RecordParser>()](
             std::string& record) -> absl::StatusOr<ParsedRecord> {
    if (const absl::Status fits = CheckJsonFitsInMemory(record); !fits.ok()) {
      return BadInput("%s Split the record.", fits.message());
    }
    ParsedRecord parsed;
    RETURN_IF_ERROR(parser->Parse(record, [&](json::document& document) {
      parsed = TreeBuilder(*parser).Build(document.get_object());
    }));
    return parsed;
  };
}

}  // namespace drover
