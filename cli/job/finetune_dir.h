// The output folder of `drover finetune`: its files, and the rules for resuming and finishing it.
#pragma once

#include <functional>
#include <optional>

#include "cluster/launch/liveness_pipe.h"
#include "common/job/job_file.h"
#include "common/json.h"
#include "common/run_dir.h"
#include "trainer/requests.pb.h"

namespace drover {

// The --out of `drover finetune`. It holds a data set in data/ and a run in run/, which only their
// owner can read. When training ends, it also gets a Hugging Face model and its scores, and from
// then on `finetune` changes nothing in it.
class FinetuneDir {
 public:
  // Fills an empty folder with a labelled data set.
  using DataWriter = std::function<absl::Status(const Path&)>;

  explicit FinetuneDir(Path root) : root_(std::move(root)) {}

  // Returns the fine-tuning folder whose run/ is `run_dir`, if there is one.
  static std::optional<FinetuneDir> Around(const Path& run_dir);

  // Returns the data set that `model` was fine-tuned on, if `model` is a fine-tuning folder or its
  // run/, and the folder still has its data/.
  static std::optional<Path> TrainingDataOf(const Path& model);

  Path data() const { return root_ / "data"; }
  RunDir run() const { return RunDir(root_ / "run"); }
  Path predictions() const { return root_ / "predictions.jsonl"; }

  // Whether the folder has its results.json, which is the last file to be published.
  bool is_finished() const { return Exists(marker()) && Exists(results()); }

  // Returns an error if the folder has files but is not a fine-tuning folder, or if it has a
  // finished model whose run/ or data/ was deleted.
  absl::Status CheckIsNewOrResumable() const;

  // Creates the folder if needed, and fills data/ by calling `write`. If the run has a checkpoint,
  // the training examples must be the same as before. If the run is live or finished, the dev set
  // must be the same too, and data/ is left as it is.
  absl::Status SetData(const DataWriter& write) const;

  // Returns an error unless `file` is the job that produced this finished folder's model.
  absl::Status CheckFinishedWith(JobFile file) const;

  // Exports the finished run into the folder and scores the export on the dev set, unless the
  // folder is already finished. Touches `liveness` while scoring, so that the watchdog sees no
  // hang. With evaluation.keep_best, it exports the checkpoint that scores best.
  absl::Status Finish(const Job& job, LivenessPipe& liveness) const;

 private:
  Path marker() const { return root_ / "finetune.json"; }
  Path results() const { return root_ / "results.json"; }
  Path staging() const { return root_ / ".staging"; }

  absl::Status KeepPrivate() const;
  absl::Status CheckSameTraining(const Path& new_data) const;
  absl::Status CheckSameData(const DataWriter& write, std::string_view state) const;
  ScoreRequest RequestFor(const Job& job, const Path& model) const;
  absl::Status Score(const ScoreRequest& request, LivenessPipe& liveness) const;
  absl::StatusOr<Json> ScoreCandidates(const Job& job, LivenessPipe& liveness) const;
  absl::Status PublishStaged() const;
  absl::Status RefuseChange(std::string_view change) const;

  Path root_;
};

}  // namespace drover
