// The formats of corpora and labelled files, and the options for reading them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace drover {

// The values of --format. docs/corpora.md describes each.
enum class Format : uint8_t {
  kAuto,
  kSentences,
  kParagraphs,
  kDocuments,
  kWrapped,
  kWikiText,
  kWikiExtractor,
  kEndOfText,
  kWet,
  kJsonl,
  kJson,
  kCsv,
  kTsv,
  kParquet,
  kArrow,
  kMegatron,
  kConll,
};

// Returns whether files of `format` have columns that drover-parquet reads, instead of lines.
inline bool IsColumnar(Format format) {
  return format == Format::kParquet || format == Format::kArrow;
}

// A format's value for --format, and its name in messages.
struct FormatName {
  std::string_view flag;
  std::string_view description;
};

// Indexed by Format.
inline constexpr auto kFormatNames = std::to_array<FormatName>({
    {"auto", "empty"},
    {"sentences", "a sentence a line"},
    {"paragraphs", "a paragraph a line"},
    {"documents", "a document a line"},
    {"wrapped", "hard-wrapped text"},
    {"wikitext", "WikiText"},
    {"wikiextractor", "WikiExtractor"},
    {"endoftext", "text with <|endoftext|> between documents"},
    {"wet", "Common Crawl's WET"},
    {"jsonl", "JSONL"},
    {"json", "JSON"},
    {"csv", "CSV"},
    {"tsv", "TSV"},
    {"parquet", "Parquet"},
    {"arrow", "Arrow"},
    {"megatron", "Megatron's token ids"},
    {"conll", "a word a line"},
});

// What to do with a table's rows that look like totals, as --totals says.
enum class TotalsChoice : uint8_t {
  kDetect,  // Leave out those that are surely totals, and refuse an ambiguous one.
  kDrop,
  kKeep,
};

// How to read a file. An option left at its default is detected from each file.
struct ReadOptions {
  Format format = Format::kAuto;
  std::string encoding;    // An encoding name that iconv knows, such as windows-1252.
  std::string text_field;  // A field's name, a path such as meta.body, or a column's number.
  char separator = 0;
  bool no_quotes = false;  // In a table, a quotation mark is ordinary text.
  bool skip_bad = false;   // Count a bad record and go on, instead of failing.
  TotalsChoice totals = TotalsChoice::kDetect;
};

// The default of --max-unknown. A file with a larger fraction of unknown tokens is refused, because
// the vocabulary is probably the wrong one.
inline constexpr double kDefaultMaxUnknown = 0.2;

// The limit on one JSON record or one row of a table.
inline constexpr size_t kMaxRecordBytes = 256 << 20;

}  // namespace drover
