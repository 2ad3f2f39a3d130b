// What the finished parts of a data set add up to, and whether that is fit to publish.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dataloader/preparation/plan.h"
#include "dataloader/preparation/progress.pb.h"
#include "dataloader/preparation/unknown_tokens.h"

namespace drover {

class Totals {
 public:
  // `options` and `plan` must outlive this object.
  Totals(const PrepareOptions& options, const Plan& plan, TokenId unknown_id);

  // Call it for each part in order.
  void AddPart(int64_t number, const PartProgress& part);

  // Takes the splits of `rewritten`, which has the same text, in place of those added so far.
  void ReplaceSplits(std::span<const PartProgress> rewritten);

  // Says what went into each split. Refuses a file with too many unknown tokens, and splits that
  // are of no use.
  absl::Status ReportAndCheck() const;

  DatasetManifest manifest;  // All but what Dataset::Finish adds.
  CorpusSummary summary;
  std::vector<int64_t> token_counts;  // By id, in the training split.

 private:
  struct FileTokens {
    int64_t all = 0;
    int64_t unknown = 0;

    double unknown_share() const;
  };

  void AddSplits(const PartProgress& part);
  absl::Status CheckUnknownTokens() const;
  absl::Status CheckSplits() const;

  const PrepareOptions& options_;
  const Plan& plan_;
  TokenId unknown_id_;
  UnknownCounts unknown_;
  std::vector<FileTokens> files_;  // In the plan's order.
};

}  // namespace drover
