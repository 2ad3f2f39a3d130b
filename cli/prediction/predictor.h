// Decides how `drover predict` applies a model: its task, its length, and what each answer has.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dataloader/prediction/field_types.h"
#include "trainer/requests.pb.h"

namespace drover {

// What the user asks for. An empty or negative value leaves the choice to the model.
struct PredictorOptions {
  std::string task;
  int64_t length = -1;
  double threshold = -1;
  std::vector<std::string> prompts;  // The last counts. It may be empty, for no prompt.
};

struct Predictor {
  PredictRequest request;     // Has the model, and the task but for its `pairs`.
  std::optional<bool> pairs;  // Whether the model reads two texts, if that is known.
  std::string checksum;       // Of the model's config, weights and tokenizer.
};

// Opens the model `name`, after downloading it if it is on the hub. Returns an error if it has no
// head that fits the options.
absl::StatusOr<Predictor> OpenPredictor(const std::string& name, const PredictorOptions& options);

// Returns the fields that a prediction adds to a record, for inputs that are `pairs` or not.
std::vector<TableColumn> AnswerColumns(const PredictRequest& request, bool pairs);

}  // namespace drover
