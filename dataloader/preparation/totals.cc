#include "dataloader/preparation/totals.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/console.h"
#include "dataloader/dataset.h"
#include "dataloader/preparation/preview.h"

namespace drover {
namespace {

constexpr double kMaxHeldOutShare = 0.9;

void SaySplit(std::string_view name, const SplitInfo& split) {
  Say("prepare: %s: %s documents (%s of one sentence), %s sentences, %s tokens (%s unknown), %d "
      "shard%s",
      name, WithCommas(split.documents()), WithCommas(split.one_sentence_documents()),
      WithCommas(split.sentences()), WithCommas(split.tokens()), WithCommas(split.unknown_tokens()),
      split.shards_size(), split.shards_size() == 1 ? "" : "s");
}

}  // namespace

double DatasetTotals::FileTokens::unknown_share() const {
  return all == 0 ? 0 : static_cast<double>(unknown) / static_cast<double>(all);
}

DatasetTotals::DatasetTotals(const PrepareOptions& options, const PreparePlan& plan,
                             TokenId unknown_id)
    : options_(options), plan_(plan), unknown_id_(unknown_id), files_(plan.files().size()) {}

void DatasetTotals::AddSplits(const PartProgress& part) {
  for (auto [from, to] : {std::pair(&part.train(), manifest.mutable_train()),
                          std::pair(&part.heldout(), manifest.mutable_heldout())}) {
    AppendSplit(from->info(), *to);
    to->set_unknown_tokens(to->unknown_tokens() + from->token_counts(unknown_id_));
  }
  token_counts.resize(part.train().token_counts_size());
  std::ranges::transform(token_counts, part.train().token_counts(), token_counts.begin(),
                         std::plus());
  manifest.set_document_cuts(manifest.document_cuts() + part.document_cuts());
}

void DatasetTotals::AddPart(int64_t number, const PartProgress& part) {
  AddSplits(part);
  for (const std::string& preview : part.previews()) {
    if (std::ssize(previews) < kPreviewDocuments) previews.push_back(preview);
  }
  unknown_.Merge(part.unknown());
  *manifest.mutable_unknown() = unknown_.List();
  for (int i = 0; i < part.tokens_by_file_size(); ++i) {
    FileTokens& file = files_[plan_.FirstFileOf(number) + i];
    file.all += part.tokens_by_file(i);
    file.unknown += part.unknown_tokens_by_file(i);
  }
  for (const auto& [what, count] :
       {std::pair("sentences_without_tokens", part.sentences_without_tokens()),
        std::pair("copies_of_held_out_text", part.heldout_copies())}) {
    if (count > 0) (*summary.mutable_dropped())[what] += count;
  }

  // Parts that interleave documents all read every file, so only the first part's summary is
  // counted.
  if (number > 0 && plan_.interleaves_documents()) return;
  const CorpusSummary& read = part.before_file();
  for (const auto& [what, count] : read.dropped()) (*summary.mutable_dropped())[what] += count;
  for (const auto& [layout, count] : read.files_by_layout()) {
    (*summary.mutable_files_by_layout())[layout] += count;
  }
  if (summary.first_skipped().empty()) summary.set_first_skipped(read.first_skipped());
}

void DatasetTotals::ReplaceSplits(std::span<const PartProgress> rewritten) {
  manifest.clear_train();
  manifest.clear_heldout();
  token_counts.clear();
  for (const PartProgress& part : rewritten) AddSplits(part);
}

absl::Status DatasetTotals::ReportAndCheck() const {
  if (manifest.train().tokens() + manifest.heldout().tokens() == 0) {
    return EmptyCorpus(options_.corpus.inputs, summary);
  }
  const std::map layouts(summary.files_by_layout().begin(), summary.files_by_layout().end());
  Say("prepare: files by format: %s", absl::StrJoin(layouts, ", ", absl::PairFormatter(" ")));
  SaySplit("training", manifest.train());
  SaySplit("held out", manifest.heldout());
  PrintDropped("prepare", summary);
  RETURN_IF_ERROR(CheckUnknownTokens());
  return CheckSplits();
}

absl::Status DatasetTotals::CheckUnknownTokens() const {
  const std::string scripts = unknown_.Describe();
  const auto refused = std::ranges::count_if(
      files_, [&](const FileTokens& file) { return file.unknown_share() > options_.max_unknown; });
  if (refused == 0) {
    if (!scripts.empty()) Say("prepare: unknown tokens by script: %s", scripts);
    return absl::OkStatus();
  }
  const auto worst = std::ranges::max_element(files_, {}, &FileTokens::unknown_share);
  return BadInput(
      "%s: %.1f%% of the tokens are unknown, so the vocabulary does not match this text%s.%s "
      "Train a vocabulary with `drover vocab`, or raise --max-unknown from %g.",
      NameOfInput(plan_.files()[worst - files_.begin()]), 100 * worst->unknown_share(),
      refused > 1 ? absl::StrFormat(" (the worst of %d such files)", refused) : "",
      scripts.empty() ? "" : absl::StrCat(" By script: ", scripts, "."), options_.max_unknown);
}

absl::Status DatasetTotals::CheckSplits() const {
  const auto train = static_cast<double>(manifest.train().tokens());
  const auto held_out = static_cast<double>(manifest.heldout().tokens());
  if (!options_.heldout.empty()) {
    if (held_out == 0) return Annotate(EmptyCorpus(options_.heldout, {}), "--heldout");
    if (train > 0) return absl::OkStatus();
    if (summary.dropped().contains("copies_of_held_out_text")) {
      return BadInput("--heldout has all of the training text. Give it other text.");
    }
    return EmptyCorpus(options_.corpus.inputs, summary);
  }
  if (const double share = held_out / (held_out + train); share > kMaxHeldOutShare) {
    return BadInput(
        "the corpus is so small that %.0f%% of the tokens are held out. Add text, or give "
        "--heldout or --heldout-fraction 0.",
        100 * share);
  }
  if (held_out == 0 && options_.heldout_fraction > 0) {
    Say("prepare: the corpus is one document, or copies of one, and too short to cut, so nothing "
        "is held out. Put blank lines between documents, or give --format documents or "
        "--heldout.");
  }
  return absl::OkStatus();
}

}  // namespace drover
