#include "dataloader/formats/records.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "dataloader/formats/conll.h"
#include "dataloader/formats/dialect.h"
#include "dataloader/formats/json_record.h"
#include "dataloader/formats/json_stream.h"
#include "dataloader/formats/parquet.h"
#include "dataloader/formats/table_rows.h"
#include "dataloader/formats/text_file.h"
#include "dataloader/formats/text_records.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

absl::StatusOr<TextFile> Open(const Path& path, const ReadOptions& options, Expansion expansion) {
  ASSIGN_OR_RETURN(TextFile file, TextFile::Open(path, options, expansion));
  if (!IsColumnar(file.format())) file.lines().KeepInnerByteOrderMarks();
  return file;
}

// Reads a whole TSV file, and returns whether it is consistent with CSV-style quoting, in which
// every quotation mark is within a quoted field. The first rows are not enough to tell: GLUE's
// files never quote, but a few of their texts hold quotation marks.
absl::StatusOr<bool> IsQuotedThroughout(const Path& path, Dialect dialect, ReadOptions options,
                                        Expansion expansion) {
  dialect.quotes = true;
  options.skip_bad = true;
  CorpusSummary unused;
  Rejections rejections(options, unused);
  ASSIGN_OR_RETURN(TextFile file, Open(path, options, expansion));
  const RowSink check = [](const RowParser& row, int64_t /*line*/) {
    const bool plain = row.has_stray_quote || row.has_bare_quote || row.HasSwallowedRows();
    return plain ? BadInput("it is plain text") : absl::OkStatus();
  };
  return ReadRows(dialect, file.lines(), rejections, check).ok();
}

// Returns the names of a table's columns: the fields of its `first` row if that is a header, and
// otherwise "1", "2" and so on. Trailing columns without a name are left out.
absl::StatusOr<Row> NameColumns(const Row& first, bool is_header) {
  Row names;
  std::set<std::string> seen;
  for (const std::string& field : first) {
    names.emplace_back(is_header ? absl::StripAsciiWhitespace(field)
                                 : std::to_string(names.size() + 1));
    if (names.back().empty() || seen.insert(names.back()).second) continue;
    return BadInput(
        "two columns are named %s. Rename one, or give columns by their numbers if there is no "
        "header.",
        Excerpt(field));
  }
  while (names.back().empty()) names.pop_back();
  return names;
}

absl::Status ReadTableRecords(const Path& path, TextFile& file, Rejections& rejections,
                              const RecordHandler& handler) {
  const ReadOptions& options = rejections.options();
  Dialect dialect = DetectDialect(file.head(), options, file.format() == Format::kCsv ? ',' : '\t',
                                  handler.is_column_name);
  if (dialect.separator == '\t' && !options.no_quotes) {
    ASSIGN_OR_RETURN(dialect.quotes, IsQuotedThroughout(path, dialect, options, handler.expansion));
  }
  Row names;
  size_t unnamed = 0;  // The index of the first column without a name.
  const auto start = [&](const Row& first) -> absl::StatusOr<TableShape> {
    const bool is_header = handler.is_header(first);
    ASSIGN_OR_RETURN(names, NameColumns(first, is_header));
    unnamed = std::ranges::find(names, "") - names.begin();
    return TableShape{.has_header = is_header, .columns = names.size()};
  };
  const auto take = [&](const Row& row, int64_t line) {
    Record record{.fields = Json::object(), .file = path.string(), .line = line};
    // Append directly, because operator[] would search all the fields so far. The only names that
    // can repeat are empty ones, of which the first is kept.
    auto& fields = record.fields.get_ref<Json::object_t&>();
    fields.reserve(names.size());
    for (size_t i = 0; i < names.size(); ++i) {
      if (!names[i].empty() || i == unnamed) fields.emplace_back(names[i], row[i]);
    }
    return handler.take(record);
  };
  return ReadTableRows(dialect, file.lines(), rejections, {start, take});
}

// Wraps `take` so that it applies CheckExpansion to a Parquet file. drover-parquet does the
// decompression, so the size of the JSON rows stands for the decompressed size.
JsonSink WithLimitedExpansion(const Path& path, const JsonSink& take) {
  return [&path, &take, stored = SizeIfKnown(path), expanded = int64_t{0}](
             std::string& text, int64_t line, const std::function<std::string()>& where) mutable {
    expanded += std::ssize(text);
    RETURN_IF_ERROR(Annotate(CheckExpansion(stored, expanded), path.native()));
    return take(text, line, where);
  };
}

}  // namespace

absl::Status ReadRecords(const Path& path, Rejections& rejections, const RecordHandler& handler) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
    return BadInput("%s is a pipe or a device. Save it as a file.", NameOfInput(path));
  }
  ASSIGN_OR_RETURN(TextFile file, Open(path, rejections.options(), handler.expansion));
  const bool is_columnar = IsColumnar(file.format());
  if (handler.conll != ConllDetection::kNever &&
      IsConll(file, rejections.options(), handler.conll == ConllDetection::kUnlessRowsHoldLists)) {
    return ReadConll(file, rejections, handler);
  }
  if (file.format() == Format::kConll) {
    return BadInput("--format conll is for the task of tagging words. Leave it out.");
  }
  ClassNames class_names;
  if (is_columnar) {
    ASSIGN_OR_RETURN(class_names, ReadClassNames(path));
  }
  const JsonTreeParser parse = MakeJsonTreeParser();
  const JsonSink take_json = [&](std::string& text, int64_t line,
                                 const std::function<std::string()>& where) {
    if (handler.accepts_plain_text && Trim(text).starts_with('"')) {
      text = absl::StrCat(R"({"text":)", text, "}");
    }
    absl::StatusOr<ParsedRecord> parsed = parse(text);
    if (!parsed.ok()) return rejections.Reject(Annotate(parsed.status(), where()));
    absl::Status taken = handler.take({std::move(parsed->fields), path.string(), line, text,
                                       is_columnar ? &class_names : nullptr});
    if (!IsBadInput(taken) || !parsed->malformed_field) return taken;
    // The malformed value is the likely cause, and the caller's message cannot describe it.
    if (is_columnar) {
      return BadInput("%s Note that the column %s holds bytes that are not UTF-8 text.",
                      taken.message(), Excerpt(*parsed->malformed_field));
    }
    return BadInput("%s Note that the record's field %s is not valid JSON.", taken.message(),
                    Excerpt(*parsed->malformed_field));
  };
  switch (file.format()) {
    case Format::kParquet:
    case Format::kArrow:
      return ReadParquetRows(
          path, rejections,
          handler.expansion == Expansion::kAny ? take_json : WithLimitedExpansion(path, take_json));
    case Format::kJsonl:
      return ReadJsonLines(file.lines(), rejections, take_json);
    case Format::kJson:
      return ReadJsonValues(file.lines(), rejections, take_json);
    case Format::kCsv:
    case Format::kTsv:
      return ReadTableRecords(path, file, rejections, handler);
    default:
      if (handler.accepts_plain_text) return ReadTextRecords(file, rejections, handler);
      return ReadTableRecords(path, file, rejections, handler);
  }
}

}  // namespace drover
