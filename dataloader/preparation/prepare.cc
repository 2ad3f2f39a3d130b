#include "dataloader/preparation/prepare.h"

#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/console.h"
#include "dataloader/dataset.h"
#include "dataloader/preparation/part.h"
#include "dataloader/preparation/unknowns.h"

namespace drover {
namespace {

// The parts, added up.
struct Whole {
  Prepared prepared;
  UnknownTally unknown;
  std::vector<int64_t> token_counts;

  // Parts that share documents all read every file, and its summary must count only once.
  void Add(const PartProgress& part, TokenId unknown_id, bool read_files_of_its_own) {
    for (auto [from, to] : {std::pair(&part.train(), prepared.manifest.mutable_train()),
                            std::pair(&part.heldout(), prepared.manifest.mutable_heldout())}) {
      AppendSplit(from->info(), *to);
      to->set_unknown_tokens(to->unknown_tokens() + from->token_counts(unknown_id));
    }
    token_counts.resize(part.train().token_counts_size());
    std::ranges::transform(token_counts, part.train().token_counts(), token_counts.begin(),
                           std::plus());
    unknown.Merge(part.unknown());

    CorpusSummary& summary = prepared.summary;
    if (const int64_t count = part.sentences_without_tokens(); count > 0) {
      (*summary.mutable_dropped())["sentences_without_tokens"] += count;
    }
    if (!read_files_of_its_own) return;
    const CorpusSummary& read = part.before_file();
    for (const auto& [what, count] : read.dropped()) (*summary.mutable_dropped())[what] += count;
    for (const auto& [layout, count] : read.files_by_layout()) {
      (*summary.mutable_files_by_layout())[layout] += count;
    }
    if (summary.first_skipped().empty()) summary.set_first_skipped(read.first_skipped());
  }
};

void SaySplit(std::string_view name, const SplitInfo& split) {
  Say("prepare: %s: %s documents (%s of one sentence), %s sentences, %s tokens (%s unknown), %d "
      "shard%s",
      name, WithCommas(split.documents()), WithCommas(split.one_sentence_documents()),
      WithCommas(split.sentences()), WithCommas(split.tokens()), WithCommas(split.unknown_tokens()),
      split.shards_size(), split.shards_size() == 1 ? "" : "s");
}

absl::Status CheckHeldOut(const PrepareOptions& options, const DatasetManifest& manifest) {
  const SplitInfo& train = manifest.train();
  const auto held_out = static_cast<double>(manifest.heldout().tokens());
  if (!options.heldout.empty()) {
    return held_out > 0 ? absl::OkStatus()
                        : Annotate(EmptyCorpus(options.heldout, {}), "--heldout");
  }
  const double share = held_out / (held_out + static_cast<double>(train.tokens()));
  if (share > 0.1 + (2 * options.heldout_fraction)) {
    const std::string problem = absl::StrFormat(
        "the documents are so few or so uneven that %.0f%% of the tokens are held out. Mark more "
        "documents, or give --heldout or --heldout-fraction 0.",
        100 * share);
    if (share > 0.9) return BadInput("%s", problem);
    Say("warning: %s", problem);
  }
  if (train.documents() == 1 && manifest.heldout().documents() == 0) {
    Say("warning: the corpus is one document, so nothing is held out for evaluation. Put blank "
        "lines between documents, or give --format documents or --heldout.");
  }
  return absl::OkStatus();
}

absl::Status ReportAndCheck(const PrepareOptions& options, const Whole& whole) {
  const auto& [manifest, summary] = whole.prepared;
  const SplitInfo& train = manifest.train();
  if (train.tokens() == 0) return EmptyCorpus(options.corpus.inputs, summary);
  const std::map layouts(summary.files_by_layout().begin(), summary.files_by_layout().end());
  Say("prepare: files by format: %s", absl::StrJoin(layouts, ", ", absl::PairFormatter(" ")));
  SaySplit("training", train);
  SaySplit("held out", manifest.heldout());
  SayDropped("prepare", summary);

  const std::string unknown = whole.unknown.Describe();
  const double share =
      static_cast<double>(train.unknown_tokens()) / static_cast<double>(train.tokens());
  if (share > options.max_unknown) {
    return BadInput(
        "%.1f%% of the tokens are unknown, so the vocabulary does not match this text. By script: "
        "%s. Train a vocabulary with `drover vocab`, or raise --max-unknown from %g.",
        100 * share, unknown, options.max_unknown);
  }
  if (!unknown.empty()) Say("prepare: unknown tokens by script: %s", unknown);
  return CheckHeldOut(options, manifest);
}

// Checks that the manifest's shards are in `folder`, and removes the rest, which an earlier start
// with other settings may have left.
absl::Status KeepOnlyShards(const Path& folder, const DatasetManifest& manifest) {
  std::set<Path> shards;
  for (const SplitInfo* split : {&manifest.train(), &manifest.heldout()}) {
    for (const ShardInfo& shard : split->shards()) {
      const absl::Status there = CheckFileSize(folder / shard.file(), shard.bytes());
      if (!there.ok()) {
        return Damaged("%s. Remove %s and start again.", there.message(),
                       folder.parent_path().string());
      }
      shards.insert(folder / shard.file());
    }
  }
  ASSIGN_OR_RETURN(const std::vector<Path> entries, ListFolder(folder));
  for (const Path& entry : entries) {
    if (!shards.contains(entry)) RETURN_IF_ERROR(RemoveRecursively(entry));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Prepared>> WriteAndJoin(const PrepareOptions& options,
                                                     const Plan& plan, const Tokenizer& tokenizer,
                                                     const Staging& staging) {
  ASSIGN_OR_RETURN(const PartProgress own, WritePart(options, plan, tokenizer, staging));
  if (options.parts > 1 || staging.HasSaved(options.part)) {
    RETURN_IF_ERROR(staging.Save(options.part, own));
  }
  const Staging::Lock turn = staging.TakeTurnToJoin();
  if (options.parts > 1 && !Exists(staging.data())) return std::nullopt;  // Another was quicker.

  Whole whole;
  for (int64_t part = 0; part < options.parts; ++part) {
    const std::optional<PartProgress> done = part == options.part ? own : staging.Load(part);
    if (!done || done->fingerprint() != plan.Fingerprint(part, std::ssize(plan.FilesOf(part)))) {
      Say("prepare: part %d is done, but not yet part %d with this text and these settings. The "
          "last of parts 0 to %d to finish makes %s.",
          options.part, part, options.parts - 1, options.out.string());
      return std::nullopt;
    }
    whole.Add(*done, tokenizer.vocabulary().unknown, part == 0 || !plan.shares_documents());
  }
  DatasetManifest& manifest = whole.prepared.manifest;
  *manifest.mutable_unknown() = whole.unknown.List();
  RETURN_IF_ERROR(ReportAndCheck(options, whole));
  RETURN_IF_ERROR(KeepOnlyShards(staging.data(), manifest));
  RETURN_IF_ERROR(Dataset::Finish(staging.data(), manifest, tokenizer, whole.token_counts));
  RETURN_IF_ERROR(RenameDurably(staging.data(), Absolute(options.out)));
  staging.Remove();
  return whole.prepared;
}

}  // namespace

absl::StatusOr<std::optional<Prepared>> Prepare(const PrepareOptions& options,
                                                const Tokenizer& tokenizer) {
  ASSIGN_OR_RETURN(const Plan plan, Plan::Make(options, tokenizer));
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
