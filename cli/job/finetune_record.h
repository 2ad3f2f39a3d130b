// finetune.json, which marks the --out of `drover finetune` and tells the files that Drover wrote
// there from the user's.
#pragma once

#include <set>
#include <string>

#include "common/files.h"

namespace drover {

class FinetuneRecord {
 public:
  // Refuses one from a newer Drover.
  static absl::StatusOr<FinetuneRecord> Read(const Path& path);

  absl::Status Write(const Path& path) const;

  absl::Status Add(const Path& file);

  // Whether a file with the same contents has been added.
  bool Has(const Path& file) const;

 private:
  std::set<std::string> checksums_;
};

}  // namespace drover
