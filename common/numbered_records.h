// Append-only sequences of small files, such as a run's attempts and rollbacks.
#pragma once

#include <string_view>
#include <utility>

#include "common/files.h"

namespace drover {

// A folder of records 1.json, 2.json and so on, which are never changed or removed. Each is created
// exclusively, so processes on any hosts can compete for the next number without locks or clocks.
class NumberedRecords {
 public:
  explicit NumberedRecords(Path folder) : folder_(std::move(folder)) {}

  const Path& folder() const { return folder_; }
  Path record(int number) const;

  // Returns the highest record number, even if earlier records are missing, or 0 if there is none.
  // Returns an error if the storage cannot be examined.
  absl::StatusOr<int> Count() const;

  // Like Count, but treats a record that cannot be examined as absent. That is safe for a caller
  // that then calls Add, which refuses a number that is taken.
  int size() const;

  // Creates record `number`. Returns AlreadyExists if another process created it first.
  absl::Status Add(int number, std::string_view contents, bool owner_only = false) const;

 private:
  Path folder_;
};

}  // namespace drover
