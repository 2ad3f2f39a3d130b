#include "cli/demo/demo_text.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dataloader/formats/corpus.h"

namespace drover {
namespace {

// Keeps what markup such as C<code> and L<text|link> displays.
std::string StripMarkup(std::string_view text) {
  struct Open {
    char code;
    std::string closer;
    size_t start;
  };
  std::string plain;
  std::vector<Open> open;
  while (!text.empty()) {
    if (!open.empty() && absl::ConsumePrefix(&text, open.back().closer)) {
      const std::string inner = plain.substr(open.back().start);
      plain.resize(open.back().start);
      const char code = open.back().code;
      open.pop_back();
      if (code == 'E') {
        plain += inner == "lt" ? "<" : inner == "gt" ? ">" : "";
      } else if (code != 'X') {
        plain += code == 'L' ? inner.substr(0, inner.find('|')) : inner;
      }
    } else if (absl::StrContains("BCEFILSXZ", text[0]) && text.substr(1).starts_with("<")) {
      // C<< a > b >> takes as many brackets to close as to open.
      const size_t after = std::min(text.find_first_not_of('<', 1), text.size());
      const bool doubled = after > 2 && text.substr(after).starts_with(" ");
      open.push_back({text[0], doubled ? " " + std::string(after - 1, '>') : ">", plain.size()});
      text.remove_prefix(doubled ? after + 1 : 2);
    } else {
      plain += text[0];
      text.remove_prefix(1);
    }
  }
  return plain;
}

std::string Unwrap(std::string_view paragraph) {
  return absl::StrJoin(absl::StrSplit(paragraph, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()),
                       " ");
}

bool IsProse(std::string_view text) {
  const auto is_wordlike = [](char c) { return absl::ascii_isalpha(c) || c == ' '; };
  return text.size() >= 40 && std::ranges::all_of(text, absl::ascii_isprint) &&
         10 * std::ranges::count_if(text, is_wordlike) >= 9 * std::ssize(text);
}

// Paragraphs that differ only in case, numbers and punctuation count as repeats.
std::string LettersOf(std::string text) {
  std::erase_if(text, [](char c) { return !absl::ascii_isalpha(c); });
  return absl::AsciiStrToLower(text);
}

}  // namespace

absl::StatusOr<std::string> ExtractManualProse(const Path& folder) {
  ASSIGN_OR_RETURN(const std::vector<Path> files, ListCorpusFiles({folder}));
  std::string prose;
  absl::flat_hash_set<std::string> seen;
  for (const Path& file : files) {
    // The table of contents only quotes the other pages.
    if (file.extension() != ".pod" || file.stem() == "perltoc") continue;
    ASSIGN_OR_RETURN(const std::string page, ReadFile(file));
    for (const std::string_view paragraph : absl::StrSplit(page, "\n\n", absl::SkipWhitespace())) {
      if (paragraph.starts_with("=head") && !prose.ends_with("\n\n")) prose += '\n';
      // Commands start with '=', and code is indented.
      if (paragraph[0] == '=' || absl::ascii_isspace(paragraph[0])) continue;
      const std::string text = Unwrap(StripMarkup(Unwrap(paragraph)));
      if (IsProse(text) && seen.insert(LettersOf(text)).second) prose += text + '\n';
    }
  }
  return prose;
}

}  // namespace drover
