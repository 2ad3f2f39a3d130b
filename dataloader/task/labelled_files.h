// Which files make up a labelled set, and how large it may be.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/files.h"
#include "dataloader/formats/read_options.h"

namespace drover {

// Of a set's text once it is decompressed, and of its items, each with its whole passage.
inline constexpr int64_t kMostLabelledBytes = 2'000'000'000;
inline constexpr int64_t kMostLabelledLines = 50'000'000;

struct LabelledFiles {
  Path input;  // As the user gave it.
  std::vector<Path> files;
  int64_t metadata_files = 0;  // A folder's README.md and the like, which are left out.
};

// The file `input`, or the files under that folder but for `dev_files`. Refuses a folder of several
// splits, and a training set of nothing but dev files.
absl::StatusOr<LabelledFiles> ListLabelledFiles(const Path& input,
                                                std::span<const Path> dev_files = {});

// Refuses text beyond the limits, much sooner than parsing it would.
absl::Status CheckTextSize(const LabelledFiles& set, const ReadOptions& options);

// The error for a set that passes the limits at `where`.
absl::Status TooLargeSet(std::string_view where);

}  // namespace drover
