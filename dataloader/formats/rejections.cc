#include "dataloader/formats/rejections.h"

namespace drover {

absl::Status Rejections::Reject(const absl::Status& problem) {
  if (!options_.skip_bad) {
    return BadInput("%s Or leave out all that is bad with --skip-bad.", problem.message());
  }
  if (summary_.first_skipped().empty()) summary_.set_first_skipped(problem.message());
  CountDropped("bad_records");
  ++bad_records_;
  return absl::OkStatus();
}

absl::Status TooLarge(std::string_view where) {
  return BadInput(
      "%s: a record of more than %d MiB, which is the limit. Split it, or close the quotation mark "
      "or bracket that it opens.",
      where, kMaxRecordBytes >> 20);
}

}  // namespace drover
