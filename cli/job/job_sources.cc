#include "cli/job/job_sources.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "artifacts/families/family.h"
#include "artifacts/hf/config.h"
#include "artifacts/hf/hub/hub.h"
#include "artifacts/loading/pinned_weights.h"
#include "artifacts/loading/trained_length.h"
#include "common/console.h"
#include "common/job/heads.h"
#include "coordinator/resume/resume.h"
#include "coordinator/resume/settings.h"
#include "dataloader/tokenizer/extension.h"
#include "dataloader/tokenizer/load.h"

namespace drover {
namespace {

const std::string& SourceName(const Job& job, SourceRole role) {
  return role == SourceRole::kStart ? job.model().from() : job.distill().teacher();
}

Path PinnedCopyPath(const RunDir& run, SourceRole role) {
  return role == SourceRole::kStart ? run.initial_weights() : run.teacher_weights();
}

// Checks that the source's tokenizer is the data's, and leaves any padding out of its embeddings.
// If it `may_grow`, the data's may have more tokens, for which the source then gets embeddings.
absl::Status MatchVocabulary(Source& source, const Path& tokenizer_folder, const Dataset& data,
                             bool may_grow) {
  ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(tokenizer_folder));
  const int pieces = tokenizer->vocabulary().size();
  if (source.to_pin) RETURN_IF_ERROR(source.to_pin->FitToVocabulary(pieces));
  source.config.set_vocab_size(pieces);
  if (tokenizer->fingerprint() == data.tokenizer().fingerprint()) return absl::OkStatus();
  if (const auto replaced = ReplacedTokens(*tokenizer, data.tokenizer());
      replaced && !replaced->empty()) {
    if (!may_grow) {
      return BadInput(
          "it lacks the last %s tokens of the vocabulary of %s. Prepare the text again with "
          "--tokenizer %s, or first continue that model on this data in a new run.",
          WithCommas(std::ssize(*replaced)), data.folder().string(), source.name);
    }
    if (source.to_pin) source.to_pin->AddTokens(*replaced);
    source.config.set_vocab_size(data.tokenizer().vocabulary().size());
    Say("the vocabulary grows from %s to %s tokens. Each new one starts as the mean of those that "
        "it replaces.",
        WithCommas(pieces), WithCommas(source.config.vocab_size()));
    return absl::OkStatus();
  }
  if (data.manifest().has_task())
    return BadInput("its vocabulary is not the student's. Choose a teacher that shares it.");
  return BadInput(
      "its vocabulary does not match that of %s. Prepare the text again with --tokenizer %s.",
      data.folder().string(), source.name);
}

// Gives the model that a run starts from the larger max_position_embeddings that the job has
// `given`, if it has, and says how.
void ExtendPositions(Source& source, const ModelConfig& given) {
  ModelConfig& config = source.config;
  const int before = MaxLength(config);
  if (!given.has_max_position_embeddings() ||
      given.max_position_embeddings() <= config.max_position_embeddings()) {
    return;
  }
  config.set_max_position_embeddings(given.max_position_embeddings());
  if (source.to_pin) source.to_pin->AddPositions(given.max_position_embeddings());
  std::string how = "the position table is repeated";
  if (FamilyOf(config).positions == PositionType::kRotary) {
    // NTK-aware scaling: the slowest rotation then turns as far over the new length as it did over
    // the old one.
    const double size = std::max(4, config.hidden_size() / config.num_attention_heads());
    const double old_base = config.global_rope_theta();
    const double factor = std::pow(1.0 * MaxLength(config) / before, size / (size - 2));
    config.set_global_rope_theta(given.has_global_rope_theta()
                                     ? given.global_rope_theta()
                                     : std::min(1e15, std::round(old_base * factor)));
    how = config.global_rope_theta() == old_base
              ? "global_rope_theta stays as it is"
              : absl::StrFormat("global_rope_theta goes from %.0f to %.0f", old_base,
                                config.global_rope_theta());
  }
  Say("inputs grow from %d to %d tokens: %s. Train at the new length before relying on it.", before,
      MaxLength(config), how);
}

// Checks that the original model still has the weights of the run's `copy`. An original that is
// gone or on the Hub passes without comparison, because the run needs only its copy.
absl::Status CheckUnchanged(const Source& source, const Path& copy, const RunDir& run) {
  const Path original = source.name;
  if (!original.is_absolute()) return absl::OkStatus();
  absl::StatusOr<StoredModel> model = StoredModel::Open(original);
  if (!model.ok()) return absl::OkStatus();
  if (HasEmbeddingHead(source.config)) model->UseForEmbeddings().IgnoreError();
  // The original is resized as the copy was. One that does not fit fails the comparison below.
  const auto tokenizer = LoadTokenizer(model->tokenizer_folder());
  const int pieces =
      tokenizer.ok() ? (*tokenizer)->vocabulary().size() : source.config.vocab_size();
  model->FitToVocabulary(pieces).IgnoreError();
  if (pieces < source.config.vocab_size()) {
    ASSIGN_OR_RETURN(const auto extended, LoadTokenizer(run.tokenizer()));
    if (const auto replaced = ReplacedTokens(**tokenizer, *extended)) model->AddTokens(*replaced);
  }
  model->AddPositions(
      std::max(source.config.max_position_embeddings(), model->config().max_position_embeddings()));
  ASSIGN_OR_RETURN(const bool same, IsPinnedCopyOf(*model, copy));
  if (same) return absl::OkStatus();
  return BadInput(
      "%s has changed since this run copied its weights. Train in a new folder to use the new "
      "ones, or give %s as the job to go on with the old ones.",
      original.string(), run.job().string());
}

// Refuses a phase that is longer than the teacher's trained length, beyond which its predictions
// are meaningless. A `trained_length` of 0 means that the length is unknown.
absl::Status CheckTeacherLength(const Job& job, int trained_length) {
  for (const Phase& phase : job.phases()) {
    if (trained_length == 0 || phase.length() <= trained_length) continue;
    return BadInput("it was trained on lengths up to %d, and this job's is %d. Lower the length.",
                    trained_length, phase.length());
  }
  return absl::OkStatus();
}

// Describes a source model from the run's records, for a run that has its own copy of the weights.
absl::StatusOr<Source> OpenPinnedSource(const JobFile& file, SourceRole role, const Dataset* data,
                                        const RunDir& run) {
  const std::string& name = SourceName(file.job, role);
  ASSIGN_OR_RETURN(const Job earlier, CurrentJob(run));
  const std::string& recorded = SourceName(earlier, role);
  if (recorded != name && (!Path(recorded).is_absolute() || Absolute(recorded) != Absolute(name))) {
    return BadInput("this run started with %s. Restore it, or train in a new folder.",
                    recorded.empty() ? "none" : recorded);
  }
  Source source{
      .name = recorded,
      .config = role == SourceRole::kStart ? earlier.model() : earlier.distill().teacher_model()};
  if (!IsOwnJobFile(file, run))
    RETURN_IF_ERROR(CheckUnchanged(source, PinnedCopyPath(run, role), run));
  if (role == SourceRole::kTeacher) {
    ASSIGN_OR_RETURN(const PinnedWeights record, ReadPinnedRecord(PinnedCopyPath(run, role)));
    RETURN_IF_ERROR(CheckTeacherLength(file.job, record.trained_length()));
  }
  // The run's tokenizer stands in for the model's, which matched it when the weights were copied.
  if (data != nullptr)
    RETURN_IF_ERROR(MatchVocabulary(source, run.tokenizer(), *data, /*may_grow=*/false));
  return source;
}

// Opens the original of a source model. A plan does not download a Hub model's weights.
absl::StatusOr<Source> OpenOriginalSource(const Job& job, SourceRole role, const Dataset* data,
                                          bool plan_only) {
  const std::string& name = SourceName(job, role);
  const bool on_hub = hub::IsHubName(name);
  Source source{.name = on_hub ? name : SharedPath(name).string()};
  ASSIGN_OR_RETURN(Path folder, hub::FetchModel(name, plan_only ? hub::ModelFiles::kWithoutWeights
                                                                : hub::ModelFiles::kAll));
  if (on_hub && plan_only) {
    ASSIGN_OR_RETURN(source.config, ReadHfConfig(folder / kHfConfigFile));
  } else {
    ASSIGN_OR_RETURN(source.to_pin, StoredModel::Open(folder));
    if (data != nullptr && data->manifest().task().task() == TASK_EMBED) {
      RETURN_IF_ERROR(source.to_pin->UseForEmbeddings());
    }
    if (role == SourceRole::kTeacher) {
      RETURN_IF_ERROR(source.to_pin->CheckHasHead(job.model().head()));
      ASSIGN_OR_RETURN(const int trained_length, TrainedLength(*source.to_pin));
      // If all of the teacher's positions are trained, CheckJobRules reports a phase that is too
      // long, with a message that names the key.
      if (trained_length < MaxLength(source.to_pin->config())) {
        RETURN_IF_ERROR(CheckTeacherLength(job, trained_length));
      }
    }
    source.config = source.to_pin->config();
    folder = source.to_pin->tokenizer_folder();
  }
  source.config.clear_preset();
  source.config.clear_from();
  if (role == SourceRole::kStart) ExtendPositions(source, job.model());
  if (data != nullptr)
    RETURN_IF_ERROR(
        MatchVocabulary(source, folder, *data, /*may_grow=*/role == SourceRole::kStart));
  if (source.to_pin && source.to_pin->has_added_rows() &&
      std::ranges::count(job.model().freeze(), "embeddings") > 0) {
    return BadInput(
        "its embeddings grow, but model.freeze would leave the new rows untrained. "
        "Take `embeddings` out of that list.");
  }
  return source;
}

}  // namespace

absl::StatusOr<Source> OpenSource(const JobFile& file, SourceRole role, const Dataset* data,
                                  const RunDir* run) {
  const bool start = role == SourceRole::kStart;
  const char* const key = start ? "model.from" : "distill.teacher";
  const std::string& name = SourceName(file.job, role);
  if (name.empty()) return file.Error(key, "is missing. Name a run, a folder or a hub model.");

  const bool pinned = run != nullptr && HasPinnedCopy(file, *run, PinnedCopyPath(*run, role));
  absl::StatusOr<Source> source = pinned ? OpenPinnedSource(file, role, data, *run)
                                         : OpenOriginalSource(file.job, role, data, run == nullptr);
  if (source.ok()) return source;
  // Keep the original status code, because a network failure is not bad input.
  const absl::Status with_origin =
      file.Error(key, absl::StrCat("is unusable: ", source.status().message()));
  return absl::Status(source.status().code(), with_origin.message());
}

}  // namespace drover
