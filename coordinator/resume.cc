#include "coordinator/resume.h"

#include "absl/strings/str_cat.h"
#include "common/phases.h"

namespace drover {
namespace {

constexpr std::string_view kRemedy = "Restore it, or train in a new --run-dir.";

bool IsFixed(const std::string& key, int current_phase) {
  if (key == "model.preset" || key == "model.from" || key.ends_with("dropout_prob")) return false;
  for (int phase = 0; phase <= current_phase; ++phase) {
    const std::string prefix = absl::StrCat("phases.", phase, ".");
    if (key == prefix + "length" || key == prefix + "global_batch") return true;
    if (key == prefix + "steps" && phase < current_phase) return true;
  }
  return key.starts_with("model.") || key.starts_with("objective.") || key == "optimizer.name" ||
         key == "seed" || key == "data.snap_to_sentences";
}

}  // namespace

absl::StatusOr<std::vector<std::string>> CheckResume(const CheckpointManifest& saved,
                                                     const JobFile& file,
                                                     const std::string& data_fingerprint) {
  if (saved.data_fingerprint() != data_fingerprint) {
    return file.Error("data.path",
                      absl::StrCat("has other text or another vocabulary than this run "
                                   "was trained on (",
                                   saved.job().data().path(), "). ", kRemedy));
  }
  const PhasePosition position = LocateStep(saved.job(), saved.step());
  std::map<std::string, std::string> before = FlattenJob(saved.job());
  std::map<std::string, std::string> now = FlattenJob(file.job);
  for (const auto& [key, value] : before) now.try_emplace(key, "unset");

  std::vector<std::string> changes;
  for (const auto& [key, value] : now) {
    const std::string& old = before.try_emplace(key, "unset").first->second;
    if (old == value) continue;
    if (IsFixed(key, position.index)) {
      return file.Error(
          key, absl::StrFormat("is %s, but this run was trained with %s. %s", value, old, kRemedy));
    }
    changes.push_back(absl::StrFormat("%s changes from %s to %s", key, old, value));
  }
  if (const int64_t steps = file.job.phases(position.index).steps();
      steps <= position.steps_before) {
    return file.Error(absl::StrCat("phases.", position.index, ".steps"),
                      absl::StrFormat("is %d, but this run has already taken %d. %s", steps,
                                      position.steps_before + 1, kRemedy));
  }
  return changes;
}

}  // namespace drover
