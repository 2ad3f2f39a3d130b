#pragma once

#include <string_view>
#include <utility>

#include "common/files.h"

namespace drover {

// A folder of records 1.json, 2.json and so on, which are never changed or removed. Writers that
// want the same number are told apart without locks or clocks.
class NumberedRecords {
 public:
  explicit NumberedRecords(Path folder) : folder_(std::move(folder)) {}

  const Path& folder() const { return folder_; }
  Path record(int number) const;

  // The highest number, even if records before it are lost, or 0. An error if the storage cannot
  // tell.
  absl::StatusOr<int> Count() const;

  // The same, but it passes over what cannot be examined. It suits a caller that goes on to
  // Add, which refuses a number that is taken.
  int size() const;

  // AlreadyExists if another process took `number` first.
  absl::Status Add(int number, std::string_view contents, bool owner_only = false) const;

 private:
  Path folder_;
};

}  // namespace drover
