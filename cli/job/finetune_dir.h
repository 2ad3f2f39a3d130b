#pragma once

#include <functional>
#include <optional>

#include "cluster/launch/liveness_pipe.h"
#include "common/job/job_file.h"
#include "common/run_dir.h"

namespace drover {

// The --out of `drover finetune`: a data set and a run, which only their owner can read, and in the
// end also a Hugging Face model with its scores. From then on, `finetune` changes nothing in it.
class FinetuneDir {
 public:
  // Fills an empty folder with a labelled data set.
  using DataWriter = std::function<absl::Status(const Path&)>;

  explicit FinetuneDir(Path root) : root_(std::move(root)) {}

  // The one that a run directory is part of, if any.
  static std::optional<FinetuneDir> Around(const Path& run_dir);

  // The data set that `model` was fine-tuned on, if it is such a folder or its run, and still has
  // it.
  static std::optional<Path> TrainingDataOf(const Path& model);

  Path data() const { return root_ / "data"; }
  RunDir run() const { return RunDir(root_ / "run"); }
  Path predictions() const { return root_ / "predictions.jsonl"; }

  bool is_finished() const { return Exists(marker()) && Exists(results()); }

  // Refuses a folder that holds anything else, or a model without its run.
  absl::Status CheckIsOneOrEmpty() const;

  // Writes the data set. A run that has saved must have had the same training examples. A live or
  // finished one must have had the same dev set too, and keeps what it has.
  absl::Status SetData(const DataWriter& write) const;

  // For a finished folder: refuses a job other than the one that gave its model.
  absl::Status CheckHasDone(JobFile file) const;

  // Exports the finished run, and scores that export on the dev set, unless that has been done.
  absl::Status Finish(const Job& job, LivenessPipe& liveness) const;

 private:
  Path marker() const { return root_ / "finetune.json"; }
  Path results() const { return root_ / "results.json"; }
  Path staging() const { return root_ / ".staging"; }

  absl::Status KeepPrivate() const;
  absl::Status CheckSameTraining(const Path& new_data) const;
  absl::Status CheckSameData(const DataWriter& write, std::string_view state) const;
  absl::Status Score(const Job& job, LivenessPipe& liveness) const;
  absl::Status PublishStaged() const;
  absl::Status RefuseChange(std::string_view change) const;

  Path root_;
};

}  // namespace drover
