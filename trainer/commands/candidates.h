// Opens the models that `drover eval --task` compares, and fits the task to each of them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "artifacts/loading/stored_model.h"
#include "dataloader/task/items.h"
#include "dataloader/tokenizer/tokenizer.h"
#include "trainer/requests.pb.h"

namespace drover {

// One of the models to score. Its weights are not loaded yet.
struct Candidate {
  NamedModel named;
  StoredModel stored;
  std::unique_ptr<Tokenizer> tokenizer;
  TaskInfo task;  // Has this model's class order, and the length that all candidates share.
  std::optional<int> positive;  // The class whose F1 is reported. Empty for macro F1.
};

// Opens every model in the request. Makes all the checks that need no forward pass, so that a
// problem with the last model is reported before any time is spent on scoring the first.
absl::StatusOr<std::vector<Candidate>> OpenCandidates(const ScoreRequest& request,
                                                      const LabelledItems& items);

}  // namespace drover
