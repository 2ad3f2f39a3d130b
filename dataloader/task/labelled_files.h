// Lists the files that make up a labelled set (--train or --dev), and limits their size.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/files.h"
#include "dataloader/formats/read_options.h"

namespace drover {

// These limits apply to a set's decompressed text and its lines, and again to the size and number
// of its parsed items, in which each question has its own copy of its passage.
inline constexpr int64_t kMaxLabelledBytes = 2'000'000'000;
inline constexpr int64_t kMaxLabelledLines = 50'000'000;

// The files of one labelled set.
struct LabelledFiles {
  Path input;  // The file or folder that the user named.
  std::vector<Path> files;
  int64_t metadata_files = 0;  // The number of files, such as README.md, that were left out.
};

// Returns the file `input`, or the files under that folder except `dev_files`. Returns an error if
// the folder holds several splits, or if `input` has nothing but dev files.
absl::StatusOr<LabelledFiles> ListLabelledFiles(const Path& input,
                                                std::span<const Path> dev_files = {});

// Returns an error if the set's text passes the limits. It only counts bytes and lines, so it fails
// much sooner than parsing would.
absl::Status CheckTextSize(const LabelledFiles& set, const ReadOptions& options);

// Returns the error for a set that passes the limits at `where`, a "file:line".
absl::Status TooLargeSet(std::string_view where);

}  // namespace drover
