#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace drover {

enum class Format : uint8_t {
  kAuto,
  kSentences,
  kParagraphs,
  kDocuments,
  kWrapped,
  kWikiText,
  kWikiExtractor,
  kJsonl,
  kJson,
  kCsv,
  kTsv,
  kParquet,
};

struct LayoutName {
  std::string_view flag;
  std::string_view description;
};

// By Layout.
inline constexpr auto kLayoutNames = std::to_array<LayoutName>({
    {"auto", "empty"},
    {"sentences", "a sentence a line"},
    {"paragraphs", "a paragraph a line"},
    {"documents", "a document a line"},
    {"wrapped", "hard-wrapped text"},
    {"wikitext", "WikiText"},
    {"wikiextractor", "WikiExtractor"},
    {"jsonl", "JSONL"},
    {"json", "JSON"},
    {"csv", "CSV"},
    {"tsv", "TSV"},
    {"parquet", "Parquet"},
});

// What is left empty is recognised from each file.
struct ReadOptions {
  Format layout = Format::kAuto;
  std::string encoding;    // As iconv names it.
  std::string text_field;  // A name, a path such as meta.body, or the number of a column.
  char separator = 0;
  bool no_quotes = false;  // In a table, a quotation mark is ordinary text.
  bool skip_bad = false;   // Count a bad record and go on, instead of failing.
};

// A larger share of unknown tokens in a file means the wrong vocabulary.
inline constexpr double kDefaultMaxUnknown = 0.2;

inline constexpr size_t kLargestRecord = 256 << 20;  // In bytes.

}  // namespace drover
