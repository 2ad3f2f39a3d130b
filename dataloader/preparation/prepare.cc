#include "dataloader/preparation/prepare.h"

#include <utility>
#include <vector>

#include "common/console.h"
#include "common/staged_folder.h"
#include "dataloader/dataset.h"
#include "dataloader/preparation/part.h"
#include "dataloader/preparation/small_corpus.h"
#include "dataloader/preparation/totals.h"

namespace drover {
namespace {

// If all parts have finished, writes the manifest and publishes the data set; otherwise returns
// std::nullopt. `own` is this part's progress.
//
// Parts that finish together may all run this at once. That is safe: they write identical files,
// none removes a file that another needs, and only one succeeds in publishing.
absl::StatusOr<std::optional<PrepareResult>> Join(const PrepareOptions& options,
                                                  const PreparePlan& plan,
                                                  const Tokenizer& tokenizer,
                                                  const Staging& staging, const PartProgress& own) {
  DatasetTotals totals(options, plan, tokenizer.vocabulary().unknown);
  std::vector<PartProgress> parts;
  for (int64_t part = 0; part < options.parts; ++part) {
    std::optional<PartProgress> done = part == options.part ? own : staging.Load(part);
    if (!done || done->fingerprint() != plan.Fingerprint(part, std::ssize(plan.FilesOf(part)))) {
      Say("prepare: part %d is done, but not yet part %d with this text and these settings. The "
          "last of parts 0 to %d to finish makes %s.",
          options.part, part, options.parts - 1, options.out.string());
      return std::nullopt;
    }
    totals.AddPart(part, *done);
    // Keep only what is needed below. The token counts of thousands of parts would be too large.
    PartProgress& shards = parts.emplace_back();
    *shards.mutable_train()->mutable_info() = done->train().info();
    *shards.mutable_heldout()->mutable_info() = done->heldout().info();
    if (done->has_lowest()) *shards.mutable_lowest() = done->lowest();
  }
  for (int64_t part = 0; part < options.parts; ++part) {
    absl::Status intact = staging.VerifyShards(parts[part]);
    if (intact.ok()) continue;
    if (!IsDamaged(intact)) return intact;
    return Damaged("%s. Run the command again%s.", intact.message(),
                   options.parts > 1 ? absl::StrFormat(" with --part %d", part) : "");
  }

  ASSIGN_OR_RETURN(const Path scratch, staging.MakeScratchFolder(options.part));
  ASSIGN_OR_RETURN(
      const std::vector<PartProgress> rewritten,
      HoldOutLowestBlock(options, parts, tokenizer.vocabulary().size(), staging.data(), scratch));
  if (!rewritten.empty()) totals.ReplaceSplits(rewritten);
  RETURN_IF_ERROR(totals.ReportAndCheck());
  RETURN_IF_ERROR(Dataset::Finish(scratch, totals.manifest, tokenizer, totals.token_counts));
  if (rewritten.empty()) RETURN_IF_ERROR(staging.CompleteData(totals.manifest, scratch));
  RETURN_IF_ERROR(PublishFolder(rewritten.empty() ? staging.data() : scratch, options.out,
                                Dataset::kManifestFile));
  for (const std::string& preview : totals.previews) Say("prepare: a document starts: %s", preview);
  return PrepareResult{std::move(totals.manifest), std::move(totals.summary)};
}

// Writes this part, and then tries to join all parts. Removes the staging folder once the data set
// has been published.
absl::StatusOr<std::optional<PrepareResult>> WriteAndJoin(const PrepareOptions& options,
                                                          const PreparePlan& plan,
                                                          const Tokenizer& tokenizer,
                                                          const Staging& staging) {
  ASSIGN_OR_RETURN(const PartProgress own, WritePart(options, plan, tokenizer, staging));
  const bool saves = options.parts > 1 || staging.HasSaved(options.part);
  const absl::Status saved = saves ? staging.Save(options.part, own) : absl::OkStatus();
  absl::StatusOr<std::optional<PrepareResult>> joined =
      saved.ok() ? Join(options, plan, tokenizer, staging, own) : saved;
  if (joined.ok() && joined->has_value()) {
    staging.Remove();
    return joined;
  }
  // Publishing moves the staging files away, which makes a concurrent Join in another part fail. If
  // that is what happened here, it is no error.
  const bool another_joined = options.parts > 1 && (IsBeingPublished(options.out) ||
                                                    Exists(options.out / Dataset::kManifestFile));
  if (!another_joined) return joined;
  Say("prepare: another part has joined them all");
  staging.Remove();
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::optional<PrepareResult>> Prepare(const PrepareOptions& options,
                                                     const Tokenizer& tokenizer) {
  ASSIGN_OR_RETURN(const PreparePlan plan, PreparePlan::Make(options, tokenizer));
  RestrictOutputToCorpus(plan.files(), options.out);
  ASSIGN_OR_RETURN(const Staging staging, Staging::Claim(options.out, options.part));
  auto result = WriteAndJoin(options, plan, tokenizer, staging);
  if (result.ok()) return result;
  if (staging.HasSaved(options.part)) {
    Say("prepare: the work so far is kept in %s, and the same command goes on from there",
        staging.folder().string());
  } else if (options.parts == 1 && !staging.HasOtherParts()) {
    staging.Remove();
  }
  return result;
}

}  // namespace drover
