// Detects pretraining that is stuck predicting word frequencies. The terminal and the dashboard
// give the same warning.
#pragma once

namespace drover {

// Returns whether the context gain is near zero and hardly rising, given its values at two
// consecutive evaluations. Context gain is the number of nats by which the held-out masked-LM loss
// beats a model that knows only word frequencies.
inline bool IsOnPlateau(double previous_gain, double gain) {
  return gain < 0.1 && gain < previous_gain + 0.05;
}

inline constexpr const char* kPlateauWarning =
    "Context gain is not rising above zero, so the model knows word frequencies and ignores "
    "context. Small models and batches can stay there for a long time. A first phase of very short "
    "sequences, as in `drover recipe demo`, gets them past it.";

}  // namespace drover
