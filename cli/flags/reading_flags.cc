#include "cli/flags/reading_flags.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "dataloader/io/encoding.h"

namespace drover {
namespace {

std::string ListFormats() {
  return absl::StrJoin(kFormatNames, ", ",
                       [](std::string* out, const FormatName& name) { *out += name.flag; });
}

}  // namespace

void ReadingFlags::Declare(Flags& flags) {
  flags.Optional("--format", format_, ListFormats());
  flags.Optional(
      "--encoding", options_.encoding,
      "The files' encoding, such as windows-1252. Default: UTF-8, or by byte-order mark");
  flags.Optional("--separator", separator_, "A table's column separator: one character, or tab");
  flags.Switch("--no-quotes", options_.no_quotes, "Quotation marks in a table are plain text");
  flags.Optional("--totals", totals_, "For rows that look like a table's totals: drop or keep");
  flags.Switch("--skip-bad", options_.skip_bad,
               "Leave out and count bad lines and records, instead of stopping");
}

absl::StatusOr<ReadOptions> ReadingFlags::Get() const {
  ReadOptions options = options_;
  RETURN_IF_ERROR(CheckEncoding(options.encoding));
  const auto* const name = std::ranges::find(kFormatNames, format_, &FormatName::flag);
  if (name == kFormatNames.end()) {
    return BadInput("--format is '%s', but must be one of: %s", format_, ListFormats());
  }
  options.format = static_cast<Format>(name - kFormatNames.begin());
  const std::string separator = separator_ == "tab" ? "\t" : separator_;
  if (separator.size() > 1 || separator == "\"") {
    return BadInput("--separator is '%s'. Give one ASCII character but a quote, or tab.",
                    separator);
  }
  options.separator = separator[0];
  if (totals_ == "drop" || totals_ == "keep") {
    options.totals = totals_ == "drop" ? TotalsChoice::kDrop : TotalsChoice::kKeep;
  } else if (!totals_.empty()) {
    return BadInput("--totals is '%s', but must be drop or keep", totals_);
  }
  return options;
}

}  // namespace drover
