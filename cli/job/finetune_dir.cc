#include "cli/job/finetune_dir.h"

#include "artifacts/checkpoint.h"
#include "artifacts/hf_config.h"
#include "cli/job/export_model.h"
#include "cli/job/handover.h"
#include "cluster/launch/batch_script.h"
#include "cluster/launch/signals.h"
#include "common/console.h"
#include "common/json.h"
#include "common/staged_folder.h"
#include "coordinator/run_status.h"
#include "dataloader/dataset.h"
#include "dataloader/task/labelled_data.h"

namespace drover {

constexpr int kFormatVersion = 1;

std::optional<FinetuneDir> FinetuneDir::Around(const Path& run_dir) {
  FinetuneDir parent(Absolute(run_dir).parent_path());
  if (!Exists(parent.marker()) || parent.run().root() != Absolute(run_dir)) return std::nullopt;
  return parent;
}

absl::Status FinetuneDir::CheckIsOneOrEmpty() const {
  if (!Exists(marker())) return CheckIsNewFolder(root_);
  ASSIGN_OR_RETURN(const Json record, ReadJsonObject(marker()));
  if (ValueOr(record, "format_version", 0).value_or(0) > kFormatVersion) {
    return BadInput("%s is from a newer Drover. Use that one, or choose a new --out.",
                    root_.string());
  }
  if (run().exists() || !Exists(root_ / kHfConfigFile)) return absl::OkStatus();
  return BadInput("%s holds a finished model, and no run to resume. Choose a new --out.",
                  root_.string());
}

absl::Status FinetuneDir::CheckSameTraining(const Path& new_data) const {
  if (!run().exists()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::optional<Checkpoint> saved, Checkpoint::OpenNewest(run()));
  ASSIGN_OR_RETURN(const auto data, Dataset::Open(new_data));
  if (!saved || saved->manifest().data_fingerprint() == data->fingerprint())
    return absl::OkStatus();
  return BadInput(
      "%s was trained on other examples: the training file, the task, the length or the "
      "vocabulary differs. Restore it, or choose a new --out.",
      root_.string());
}

absl::Status FinetuneDir::SetData(const Tokenizer& tokenizer, const TaskInfo& task,
                                  const LabelledItems& train, const LabelledItems& dev) const {
  const auto write = [&](const Path& folder) -> absl::Status {
    RETURN_IF_ERROR(MakeFolders(folder));
    return WriteLabelledData(folder, tokenizer, task, train, dev);
  };
  if (!Exists(marker())) {
    return CreateFolderAtomically(root_, [&](const Path& folder) -> absl::Status {
      RETURN_IF_ERROR(write(FinetuneDir(folder).data()));
      return WriteFileAtomically(FinetuneDir(folder).marker(),
                                 Dump({{"format_version", kFormatVersion}}) + "\n");
    });
  }
  if (run().exists()) {
    ASSIGN_OR_RETURN(const RunStatus status, ReadStatus(run()));
    if (IsLive(status)) return absl::OkStatus();
  }
  RETURN_IF_ERROR(RemoveRecursively(staging()));
  RETURN_IF_ERROR(CreateFolderAtomically(staging(), [&](const Path& folder) -> absl::Status {
    RETURN_IF_ERROR(write(folder));
    return CheckSameTraining(folder);
  }));
  RETURN_IF_ERROR(RemoveRecursively(data()));
  return RenameDurably(staging(), data());
}

absl::Status FinetuneDir::Export() const {
  RETURN_IF_ERROR(RemoveRecursively(staging()));
  RETURN_IF_ERROR(ExportModel(run().root(), staging()).status());
  ASSIGN_OR_RETURN(const std::vector<Path> files, ListFolder(staging()));
  for (const Path& file : files) RETURN_IF_ERROR(RenameDurably(file, root_ / file.filename()));
  return RemoveRecursively(staging());
}

absl::Status FinetuneDir::Finish(const Job& job, Pulse& pulse) const {
  // The results go first and come last, so they always belong to the model beside them.
  RETURN_IF_ERROR(RemoveRecursively(results()));
  RETURN_IF_ERROR(RemoveRecursively(predictions()));
  RETURN_IF_ERROR(Export());

  ScoreRequest request;
  request.add_models()->set_path(root_.string());
  request.mutable_models(0)->set_name(root_.filename().string());
  request.set_items((data() / kDevItemsFile).string());
  request.mutable_hardware()->set_device(job.device());
  request.mutable_hardware()->set_threads(job.threads());
  request.set_predictions(predictions().string());
  request.set_results(results().string());

  const StopSignals signals;
  ASSIGN_OR_RETURN(const auto scorer, Process::Start(WorkerCommand("score", request)));
  std::optional<int> code;
  while (!code && !StopSignals::requested()) {
    pulse.Touch();
    code = scorer->Wait(0.1);
  }
  if (code == 0) {
    Say("done: %s has the model, results.json and predictions.jsonl", ShellQuote(root_));
    return absl::OkStatus();
  }
  if (StopSignals::requested()) return Stopped("stopped before scoring. Run it again to finish.");
  return Failure("the model is in %s, but scoring it failed", root_.string());
}

}  // namespace drover
