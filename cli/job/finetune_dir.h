#pragma once

#include <optional>

#include "cluster/launch/pulse.h"
#include "common/job.pb.h"
#include "common/run_dir.h"
#include "dataloader/task/items.pb.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// The --out of `drover finetune`: a data set and a run, and in the end also a Hugging Face model
// with its scores.
class FinetuneDir {
 public:
  explicit FinetuneDir(Path root) : root_(std::move(root)) {}

  // The one that a run directory is part of, if any.
  static std::optional<FinetuneDir> Around(const Path& run_dir);

  Path data() const { return root_ / "data"; }
  RunDir run() const { return RunDir(root_ / "run"); }

  bool is_finished() const { return Exists(results()); }

  // Refuses a folder that holds anything else, or a model without its run.
  absl::Status CheckIsOneOrEmpty() const;

  // Writes the data set. A run that has saved must have had the same training examples, and a live
  // one keeps what it has.
  absl::Status SetData(const Tokenizer& tokenizer, const TaskInfo& task, const LabelledItems& train,
                       const LabelledItems& dev) const;

  // Exports the finished run, and scores that export on the dev set.
  absl::Status Finish(const Job& job, Pulse& pulse) const;

 private:
  Path marker() const { return root_ / "finetune.json"; }
  Path results() const { return root_ / "results.json"; }
  Path predictions() const { return root_ / "predictions.jsonl"; }
  Path staging() const { return root_ / ".staging"; }

  absl::Status CheckSameTraining(const Path& new_data) const;
  absl::Status Export() const;

  Path root_;
};

}  // namespace drover
