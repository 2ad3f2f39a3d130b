#pragma once

#include <string>

#include "artifacts/loading/stored_model.h"

namespace drover {

// The longest length at which all the models of one evaluation can be scored.
class CommonLength {
 public:
  // `asked` is the user's --length, or 0.
  explicit CommonLength(int asked) : asked_(asked) {}

  // Refuses a model that was not trained on the length that was asked for.
  absl::Status Add(const StoredModel& model, const std::string& name);

  // The length that was asked for; or else `preferred`, as far as every model was trained on it.
  int Choose(int preferred) const;

 private:
  int asked_;
  int trained_ = INT32_MAX;
};

}  // namespace drover
