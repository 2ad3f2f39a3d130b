// Implements --skip-bad: a bad record either stops the command, or is counted and left out.
#pragma once

#include <string_view>

#include "common/status.h"
#include "dataloader/formats/read_options.h"
#include "dataloader/formats/summary.pb.h"

namespace drover {

// Decides what happens to the bad records of one file, and counts all that is left out of it.
class Rejections {
 public:
  // The arguments must outlive this object.
  Rejections(const ReadOptions& options, CorpusSummary& summary)
      : options_(options), summary_(summary) {}

  const ReadOptions& options() const { return options_; }
  CorpusSummary& summary() { return summary_; }

  // Reports a bad record. With --skip-bad, counts the record and returns OK. Otherwise returns
  // BadInput with the message of `problem` and a hint about --skip-bad.
  absl::Status Reject(const absl::Status& problem);

  // Adds `count` to summary.dropped[what]. Users see `what`, with spaces for its underscores.
  void CountDropped(std::string_view what, int64_t count = 1) {
    (*summary_.mutable_dropped())[what] += count;
  }

  // The number of records that Reject has skipped.
  int64_t bad_records() const { return bad_records_; }

 private:
  const ReadOptions& options_;
  CorpusSummary& summary_;
  int64_t bad_records_ = 0;
};

// Returns the error for a record at `where` that is larger than kMaxRecordBytes.
absl::Status TooLarge(std::string_view where);

}  // namespace drover
