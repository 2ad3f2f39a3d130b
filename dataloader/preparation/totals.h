// Adds up the finished parts of a data set, and checks that the result is fit to publish.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dataloader/preparation/plan.h"
#include "dataloader/preparation/progress.pb.h"
#include "dataloader/preparation/unknown_tokens.h"

namespace drover {

// Accumulates the manifest, the corpus summary and the token counts of all parts.
class DatasetTotals {
 public:
  // `options` and `plan` must outlive this object.
  DatasetTotals(const PrepareOptions& options, const PreparePlan& plan, TokenId unknown_id);

  // Adds the finished part `number`. Call this for each part, in order.
  void AddPart(int64_t number, const PartProgress& part);

  // Replaces the splits and token counts added so far with those of `rewritten`, the result of
  // HoldOutLowestBlock.
  void ReplaceSplits(std::span<const PartProgress> rewritten);

  // Prints what went into each split. Returns an error if some file has too many unknown tokens, or
  // if a split is unusable, such as an empty training split.
  absl::Status ReportAndCheck() const;

  DatasetManifest manifest;  // Complete except for the fields that Dataset::Finish sets.
  CorpusSummary summary;
  // How often each token id occurs in the training split.
  std::vector<int64_t> token_counts;
  std::vector<std::string> previews;  // The start of the first few documents; see preview.h.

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
  const PreparePlan& plan_;
  TokenId unknown_id_;
  UnknownTokenCounts unknown_;
  std::vector<FileTokens> files_;  // In the order of PreparePlan::files().
};

}  // namespace drover
