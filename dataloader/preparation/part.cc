// Text flows from the reader through the filters to the encoder's threads, and back to the writers.
#include "dataloader/preparation/part.h"

#include <cmath>

#include "common/console.h"
#include "dataloader/preparation/duplicates.h"
#include "dataloader/preparation/parallel_encoder.h"
#include "dataloader/preparation/split_writer.h"

namespace drover {
namespace {

// Evenly spaced, starting with the second, so that any two documents give both splits one. The
// parts after the first start later, or each would hold one out, however few it has.
bool IsHeldOut(int64_t document, const PrepareOptions& options) {
  const double delay = static_cast<double>(options.part) / static_cast<double>(options.parts);
  const auto held_out_up_to = [&](int64_t last) {
    return std::ceil((static_cast<double>(last) * options.heldout_fraction) - delay);
  };
  return document > 0 && held_out_up_to(document) > held_out_up_to(document - 1);
}

class PartWriter {
 public:
  PartWriter(const PrepareOptions& options, const Plan& plan, const Tokenizer& tokenizer,
             const Staging& staging, PartProgress& progress)
      : options_(options),
        plan_(plan),
        staging_(staging),
        progress_(progress),
        files_(plan.FilesOf(options.part)),
        unknown_id_(tokenizer.vocabulary().unknown),
        train_(WriterOf("train", tokenizer, *progress.mutable_train())),
        heldout_(WriterOf("heldout", tokenizer, *progress.mutable_heldout())),
        encoder_(tokenizer, options.threads, [this](const auto& text) { return Write(text); }) {
    unknown_.Merge(progress.unknown());
  }

  absl::Status Run() {
    // What the filters know is not saved, so with them the files are read again from the first.
    const bool filters = options_.deduplicate || plan_.shares_documents();
    file_ = filters ? 0 : progress_.file();
    CorpusReader reader(options_.corpus.reading, "prepare", files_.subspan(file_),
                        plan_.file_count());
    if (!filters) reader.summary = progress_.before_file();
    const ParagraphSink take = [this](const Paragraph& paragraph) { return Take(paragraph); };
    DuplicateFilter duplicates(take, reader.summary);
    const ParagraphSink sift = [&](const Paragraph& paragraph) {
      return duplicates.Add(paragraph);
    };

    for (; file_ < std::ssize(files_); ++file_) {
      // The text that the encoder still holds belongs to the split of the file before.
      const bool is_held_out = plan_.IsHeldOut(options_.part, file_);
      if (is_held_out != file_is_held_out_) RETURN_IF_ERROR(encoder_.Drain());
      file_is_held_out_ = is_held_out;
      before_file_ = reader.summary;
      paragraphs_ = 0;
      RETURN_IF_ERROR(reader.Read(files_[file_], options_.deduplicate ? sift : take));
      RETURN_IF_ERROR(duplicates.EndDocument());
    }
    before_file_ = reader.summary;
    RETURN_IF_ERROR(Settle());
    RETURN_IF_ERROR(train_.CloseShard());
    return heldout_.CloseShard();
  }

 private:
  SplitWriter WriterOf(std::string name, const Tokenizer& tokenizer, SplitProgress& split) const {
    if (options_.parts > 1) name += absl::StrFormat("-%04d", options_.part);
    return {staging_.data(), name, tokenizer.vocabulary().size(), options_.shard_tokens, split};
  }

  absl::Status Take(const Paragraph& paragraph) {
    documents_read_ += paragraph.starts_document ? 1 : 0;
    if (plan_.shares_documents() && (documents_read_ - 1) % options_.parts != options_.part) {
      return absl::OkStatus();
    }
    ++paragraphs_;
    if (std::pair(file_, paragraphs_) <= std::pair(progress_.file(), progress_.paragraphs())) {
      return absl::OkStatus();  // It was written before the last save.
    }
    RETURN_IF_ERROR(encoder_.Add(paragraph));
    return std::exchange(is_save_due_, false) ? Save() : absl::OkStatus();
  }

  absl::Status Write(const EncodedText& text) {
    std::span<const TokenId> ids = text.ids;
    for (const auto [tokens, starts_document] : text.sentences) {
      if (starts_document) progress_.set_document_has_tokens(false);
      if (tokens == 0) {
        progress_.set_sentences_without_tokens(progress_.sentences_without_tokens() + 1);
        continue;
      }
      const bool is_first = !progress_.document_has_tokens();
      if (is_first) StartDocument();
      SplitWriter& writer = progress_.document_is_held_out() ? heldout_ : train_;
      RETURN_IF_ERROR(writer.AddSentence(ids.first(tokens), is_first));
      ids = ids.subspan(tokens);
    }
    unknown_.Merge(text.unknown.List());
    is_save_due_ = plan_.can_resume() && since_save_.seconds() >= options_.save_seconds;
    return absl::OkStatus();
  }

  void StartDocument() {
    const int64_t number =
        progress_.train().info().documents() + progress_.heldout().info().documents();
    progress_.set_document_has_tokens(true);
    progress_.set_document_is_held_out(options_.heldout.empty() ? IsHeldOut(number, options_)
                                                                : file_is_held_out_);
  }

  // Brings `progress_` up to the last paragraph taken.
  absl::Status Settle() {
    RETURN_IF_ERROR(encoder_.Drain());
    progress_.set_fingerprint(plan_.Fingerprint(options_.part, file_));
    progress_.set_file(file_);
    progress_.set_paragraphs(paragraphs_);
    *progress_.mutable_before_file() = before_file_;
    *progress_.mutable_unknown() = unknown_.List();
    return absl::OkStatus();
  }

  absl::Status Save() {
    RETURN_IF_ERROR(Settle());
    RETURN_IF_ERROR(staging_.Save(options_.part, progress_));
    is_save_due_ = false;
    since_save_.Lap();
    const double share = static_cast<double>(progress_.train().token_counts(unknown_id_)) /
                         static_cast<double>(progress_.train().info().tokens());
    if (share > options_.max_unknown && !std::exchange(has_warned_, true)) {
      Say("warning: so far %.1f%% of the tokens are unknown, which will be refused if it lasts: %s",
          100 * share, unknown_.Describe());
    }
    return absl::OkStatus();
  }

  const PrepareOptions& options_;
  const Plan& plan_;
  const Staging& staging_;
  PartProgress& progress_;
  std::span<const Path> files_;
  TokenId unknown_id_;
  SplitWriter train_;
  SplitWriter heldout_;
  UnknownTally unknown_;
  ParallelEncoder encoder_;

  // Where the reader is.
  int64_t file_ = 0;
  int64_t paragraphs_ = 0;
  int64_t documents_read_ = 0;
  bool file_is_held_out_ = false;
  CorpusSummary before_file_;

  Stopwatch since_save_;
  bool is_save_due_ = false;
  bool has_warned_ = false;
};

}  // namespace

absl::StatusOr<PartProgress> WritePart(const PrepareOptions& options, const Plan& plan,
                                       const Tokenizer& tokenizer, const Staging& staging) {
  PartProgress progress = staging.Load(options.part).value_or(PartProgress());
  if (plan.can_resume() &&
      progress.fingerprint() == plan.Fingerprint(options.part, progress.file())) {
    Say("prepare: going on from the %s tokens saved in %s",
        WithCommas(progress.train().info().tokens() + progress.heldout().info().tokens()),
        staging.folder().string());
    if (progress.file() == std::ssize(plan.FilesOf(options.part))) return progress;
  } else if (staging.HasSaved(options.part)) {
    Say("prepare: starting again, because the work saved in %s is of other text or settings",
        staging.folder().string());
    RETURN_IF_ERROR(staging.Forget(options.part));
    progress.Clear();
  }
  RETURN_IF_ERROR(PartWriter(options, plan, tokenizer, staging, progress).Run());
  return progress;
}

}  // namespace drover
