#pragma once

#include <string_view>

#include "common/status.h"
#include "dataloader/formats/read_options.h"
#include "dataloader/formats/summary.pb.h"

namespace drover {

// What the reader of one file leaves out.
class Rejections {
 public:
  // The arguments must outlive this object.
  Rejections(const ReadOptions& options, CorpusSummary& summary)
      : options_(options), summary_(summary) {}

  const ReadOptions& options() const { return options_; }

  // Returns the `problem` of a bad record, unless it is to be skipped and counted.
  absl::Status Reject(const absl::Status& problem);

  // `what` is a key of CorpusSummary.dropped. Users see it, with spaces for its underscores.
  void CountDropped(std::string_view what, int64_t count = 1) {
    (*summary_.mutable_dropped())[what] += count;
  }

  // How many Reject has skipped.
  int64_t bad_records() const { return bad_records_; }

 private:
  const ReadOptions& options_;
  CorpusSummary& summary_;
  int64_t bad_records_ = 0;
};

// The error for a record that outgrows kLargestRecord.
absl::Status TooLarge(std::string_view where);

}  // namespace drover
