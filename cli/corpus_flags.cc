#include "cli/corpus_flags.h"

#include <algorithm>

#include "absl/strings/str_join.h"

namespace drover {
namespace {

std::string ListFormats() {
  return absl::StrJoin(kLayoutNames, ", ",
                       [](std::string* out, const LayoutName& name) { *out += name.flag; });
}

}  // namespace

void CorpusFlags::Declare(Flags& flags) {
  flags.Optional("--format", format_, ListFormats());
  flags.Optional("--text-field", reading_.text_field,
                 "The field or column that holds the text, if that is not plain to see");
  flags.Optional("--encoding", reading_.encoding,
                 "Of files without a byte-order mark, if not UTF-8: windows-1252, shift_jis, ...");
  flags.Optional("--separator", separator_, "Of a table's columns: one character, or tab");
  flags.Switch("--no-quotes", reading_.no_quotes, "Quotation marks in a table are plain text");
  flags.Switch("--skip-bad", reading_.skip_bad,
               "Leave out and count bad lines and records, instead of stopping");
}

absl::StatusOr<Corpus> CorpusFlags::Get() const {
  Corpus corpus{inputs, reading_};
  const auto* const name = std::ranges::find(kLayoutNames, format_, &LayoutName::flag);
  if (name == kLayoutNames.end()) {
    return BadInput("--format is '%s', but must be one of: %s", format_, ListFormats());
  }
  corpus.reading.layout = static_cast<Layout>(name - kLayoutNames.begin());
  const std::string separator = separator_ == "tab" || separator_ == "\\t" ? "\t" : separator_;
  if (separator.size() > 1 || separator == "\"") {
    return BadInput("--separator is '%s'. Give one ASCII character but a quote, or tab.",
                    separator);
  }
  corpus.reading.separator = separator[0];
  return corpus;
}

}  // namespace drover
