// The objective of `drover finetune --task embed`, with or without a teacher.
#pragma once

#include <optional>
#include <vector>

#include "trainer/model/embedding_head.h"
#include "trainer/objective/objective.h"
#include "trainer/tasks/embedding_losses.h"

namespace drover {

// Its loss compares every example of a step with all the others, on all ranks, by gradient caching
// (Gao et al., 2021). BeginStep embeds the step's texts, gathers the embeddings, and computes their
// gradient. AddGradients then repeats a micro-batch's forward pass, with the same dropout, and runs
// the backward pass from its share of that gradient. Memory holds one micro-batch's activations.
//
// A student also minimises the squared distance of each embedding from its teacher's, as a
// fraction of that one's squared length.
class EmbeddingTraining final : public Objective {
 public:
  // The models must outlive this object, and a teacher must have the same outputs as its student.
  explicit EmbeddingTraining(const Model& model);
  EmbeddingTraining(const Model& student, const Model& teacher, const DistillConfig& config);

  const std::vector<Metric>& metrics() const override { return metrics_; }
  void Count(const Batch& batch, bool training, std::span<uint64_t> counts) const override;
  absl::Status BeginStep(const WholeStep& step) override;
  BatchScores Score(const Batch& batch) override;
  at::Tensor AddGradients(const Batch& batch, std::span<const uint64_t> step_counts,
                          const PassOptions& options) override;

  // Returns the embeddings, [sequences, outputs].
  at::Tensor Predict(const Batch& batch) override;

 private:
  enum Index : uint8_t { kTaskLoss, kTaskAccuracy, kTeacherLoss };

  // Whether a metric is computed. Training skips a loss without weight, but evaluation reports it.
  bool Computes(Index loss, bool training) const;
  bool HasTaskLoss(const Batch& batch, bool training) const;

  // Starts `pass_`, and sets `embeddings_` and, if there is a teacher loss, `targets_`.
  void Forward(const Batch& batch, const PassOptions* options);

  // Returns a row for each sequence of the step's batches: its embedding, and then its Label.
  at::Tensor EmbedStep(const WholeStep& step);

  // Returns the metrics' sums for `batch`, the step's next, whose Forward has run if there is a
  // teacher. Adds the gradient of the loss to `grad`, [sequences, outputs], if that is defined.
  at::Tensor TakeLosses(const Batch& batch, std::span<const uint64_t> step_counts,
                        const at::Tensor& grad);

  const Model& model_;
  std::vector<Metric> metrics_;
  Workspace workspace_;
  Embedder embedder_;
  std::optional<Embedder> teacher_;

  EmbeddingLoss step_loss_;   // Over all ranks.
  int64_t next_example_ = 0;  // Where the next micro-batch starts in `step_loss_`.

  // The latest forward pass. BeginStep leaves that of the first micro-batch for AddGradients, so a
  // rank with only one repeats nothing.
  PassOptions options_;
  std::optional<Pass> pass_;
  at::Tensor embeddings_, targets_;
};

}  // namespace drover
