#include "cli/job/job_sources.h"

#include "absl/strings/str_cat.h"
#include "artifacts/hf_config.h"
#include "artifacts/hub/hub.h"
#include "coordinator/resume.h"
#include "dataloader/tokenizer/load.h"

namespace drover {
namespace {

const std::string& NameIn(const Job& job, SourceRole role) {
  return role == SourceRole::kStart ? job.model().from() : job.distill().teacher();
}

absl::Status CheckVocabulary(const Source& source, const Path& tokenizer_folder,
                             const Dataset& data) {
  ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(tokenizer_folder));
  if (tokenizer->vocabulary().size() != source.config.vocab_size()) {
    return BadInput(
        "its vocabulary has %d pieces, but its vocab_size is %d, and Drover supports "
        "only equal sizes",
        tokenizer->vocabulary().size(), source.config.vocab_size());
  }
  if (tokenizer->fingerprint() == data.tokenizer().fingerprint()) return absl::OkStatus();
  if (data.manifest().has_task())
    return BadInput("its vocabulary is not the student's. Choose a teacher that shares it.");
  return BadInput(
      "its vocabulary does not match that of %s. Prepare the text again with --tokenizer %s.",
      data.folder().string(), source.name);
}

absl::StatusOr<Source> Recall(const std::string& name, SourceRole role, const Dataset* data,
                              const RunDir& run) {
  ASSIGN_OR_RETURN(const JobFile earlier, LoadJob(run.job(), {}));
  const std::string& recorded = NameIn(earlier.job, role);
  if (recorded != name && recorded != Absolute(name)) {
    return BadInput("this run started with %s. Restore it, or train in a new folder.",
                    recorded.empty() ? "none" : recorded);
  }
  Source source{.name = recorded,
                .config = role == SourceRole::kStart ? earlier.job.model()
                                                     : earlier.job.distill().teacher_model()};
  // The run's vocabulary was the model's when it was pinned.
  if (data != nullptr) RETURN_IF_ERROR(CheckVocabulary(source, run.tokenizer(), *data));
  return source;
}

absl::StatusOr<Source> Open(const Job& job, SourceRole role, const Dataset* data, bool for_a_plan) {
  const std::string& name = NameIn(job, role);
  const bool on_hub = IsHubName(name);
  Source source{.name = on_hub ? name : Absolute(name).string()};
  ASSIGN_OR_RETURN(Path folder,
                   FetchModel(name, for_a_plan ? ModelFiles::kWithoutWeights : ModelFiles::kAll));
  if (on_hub && for_a_plan) {
    ASSIGN_OR_RETURN(source.config, ReadHfConfig(folder / kHfConfigFile));
  } else {
    ASSIGN_OR_RETURN(source.to_pin, StoredModel::Open(folder));
    if (role == SourceRole::kTeacher)
      RETURN_IF_ERROR(source.to_pin->CheckHasHead(job.model().head()));
    source.config = source.to_pin->config();
    folder = source.to_pin->tokenizer_folder();
  }
  source.config.clear_preset();
  source.config.clear_from();
  if (data != nullptr) RETURN_IF_ERROR(CheckVocabulary(source, folder, *data));
  return source;
}

}  // namespace

absl::StatusOr<Source> OpenSource(const JobFile& file, SourceRole role, const Dataset* data,
                                  const RunDir* run) {
  const bool start = role == SourceRole::kStart;
  const char* const key = start ? "model.from" : "distill.teacher";
  const std::string& name = NameIn(file.job, role);
  if (name.empty()) return file.Error(key, "is missing. Name a run, a folder or a hub model.");

  const bool pinned =
      run != nullptr &&
      HasPinnedCopy(file, *run, start ? run->initial_weights() : run->teacher_weights());
  absl::StatusOr<Source> source =
      pinned ? Recall(name, role, data, *run) : Open(file.job, role, data, run == nullptr);
  if (source.ok()) return source;
  // A network that fails is not the user's mistake, so the code stays.
  const absl::Status placed =
      file.Error(key, absl::StrCat("is unusable: ", source.status().message()));
  return absl::Status(source.status().code(), placed.message());
}

}  // namespace drover
