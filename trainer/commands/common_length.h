// Chooses one sequence length for all the models in a `drover eval`, so that their scores compare.
#pragma once

#include <string>

#include "artifacts/loading/stored_model.h"

namespace drover {

// Tracks the longest sequence length on which all the models added so far were trained.
class CommonLength {
 public:
  // `requested` is the user's --length, or 0 if the flag was not given.
  explicit CommonLength(int requested) : requested_(requested) {}

  // Returns an error that calls the model `name` if it was never trained at the requested length.
  absl::Status Add(const StoredModel& model, const std::string& name);

  // Returns the requested length if there is one. Otherwise returns `preferred`, lowered to the
  // longest length on which every model was trained.
  int Choose(int preferred) const;

 private:
  int requested_;
  int trained_ = INT32_MAX;
};

}  // namespace drover
