// The models that are to be scored on one set of items, and how each reads them.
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

struct Candidate {
  NamedModel named;
  StoredModel stored;
  std::unique_ptr<Tokenizer> tokenizer;
  TaskInfo task;                // Its length is the same for all.
  std::optional<int> positive;  // The class whose F1 is reported, if not the mean's.
};

// Makes every check that needs no forward pass, for all models, so that a refusal comes before any
// score.
absl::StatusOr<std::vector<Candidate>> OpenCandidates(const ScoreRequest& request,
                                                      const LabelledItems& items);

}  // namespace drover
