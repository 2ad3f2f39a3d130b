// Text flows from the reader through the filters to the encoder's threads, and back to the
// splitter.
#include "dataloader/preparation/part.h"

#include <algorithm>

#include "common/console.h"
#include "dataloader/preparation/duplicates.h"
#include "dataloader/preparation/parallel_encoder.h"
#include "dataloader/preparation/split_router.h"

namespace drover {
namespace {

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
        splitter_(options, plan, staging.data(), tokenizer.vocabulary().size(), progress),
        encoder_(tokenizer, options.threads, [this](const auto& text) { return Write(text); }) {
    unknown_.Merge(progress.unknown());
  }

  absl::Status Run() {
    // What the filters know is not saved, so with them the files are read again from the first.
    const bool filters = options_.deduplicate || plan_.shares_documents();
    file_ = filters ? 0 : progress_.file();
    RETURN_IF_ERROR(NoteOtherHeldOutFiles());
    CorpusReader reader(options_.corpus.reading, "prepare", files_.subspan(file_),
                        plan_.metadata());
    if (!filters) reader.summary = progress_.before_file();
    const ParagraphSink take = [this](const Paragraph& paragraph) { return Take(paragraph); };
    DuplicateFilter duplicates(take, reader.summary);
    const ParagraphSink sift = [&](const Paragraph& paragraph) {
      return duplicates.Add(paragraph);
    };

    for (; file_ < std::ssize(files_); ++file_) {
      if (plan_.FirstFileOf(options_.part) + file_ == plan_.heldout_files().size()) {
        reader.StartSplit();
      }
      before_file_ = reader.summary;
      paragraphs_ = 0;
      RETURN_IF_ERROR(reader.Read(files_[file_], options_.deduplicate ? sift : take));
      RETURN_IF_ERROR(duplicates.EndDocument());
    }
    before_file_ = reader.summary;
    RETURN_IF_ERROR(Settle());
    return splitter_.Finish();
  }

 private:
  // Reads the held-out files that Run will not: those of other parts, and those already written.
  absl::Status NoteOtherHeldOutFiles() {
    const std::span<const Path> heldout = plan_.heldout_files();
    const size_t first = plan_.FirstFileOf(options_.part);
    CorpusReader reader(options_.corpus.reading, "prepare", heldout, plan_.metadata());
    const ParagraphSink note = [this](const Paragraph& text) {
      return splitter_.NoteHeldOut(text);
    };
    for (size_t i = 0; i < heldout.size(); ++i) {
      if (i < first + file_ || i >= first + files_.size()) {
        RETURN_IF_ERROR(reader.Read(heldout[i], note));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Take(const Paragraph& paragraph) {
    if (plan_.IsHeldOut(options_.part, file_)) RETURN_IF_ERROR(splitter_.NoteHeldOut(paragraph));
    documents_read_ += paragraph.starts_document ? 1 : 0;
    if (plan_.shares_documents() && (documents_read_ - 1) % options_.parts != options_.part) {
      return absl::OkStatus();
    }
    ++paragraphs_;
    if (std::pair(file_, paragraphs_) <= std::pair(progress_.file(), progress_.paragraphs())) {
      return absl::OkStatus();  // It was written before the last save.
    }
    RETURN_IF_ERROR(encoder_.Add(paragraph, file_));
    return std::exchange(is_save_due_, false) ? Save() : absl::OkStatus();
  }

  absl::Status Write(const EncodedText& text) {
    std::span<const TokenId> ids = text.ids;
    for (const Passage& passage : text.passages) {
      const std::span<const TokenId> own = ids.first(passage.tokens());
      ids = ids.subspan(own.size());
      Count(passage, own);
      RETURN_IF_ERROR(splitter_.Add(passage, own));
    }
    unknown_.Merge(text.unknown.List());
    is_save_due_ = plan_.can_resume() && since_save_.seconds() >= options_.save_seconds;
    return absl::OkStatus();
  }

  void Count(const Passage& passage, std::span<const TokenId> tokens) {
    if (tokens.empty() && passage.start() != Passage::WITHIN_SENTENCE) {
      progress_.set_sentences_without_tokens(progress_.sentences_without_tokens() + 1);
    }
    const auto add = [file = static_cast<int>(passage.file())](auto& counts, int64_t count) {
      if (counts.size() <= file) counts.Resize(file + 1, 0);
      counts[file] += count;
    };
    add(*progress_.mutable_tokens_by_file(), std::ssize(tokens));
    add(*progress_.mutable_unknown_tokens_by_file(), std::ranges::count(tokens, unknown_id_));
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
  Splitter splitter_;
  UnknownCounts unknown_;
  ParallelEncoder encoder_;

  // Where the reader is.
  int64_t file_ = 0;
  int64_t paragraphs_ = 0;
  int64_t documents_read_ = 0;
  CorpusSummary before_file_;

  Stopwatch since_save_;
  bool is_save_due_ = false;
  bool has_warned_ = false;
};

// The progress to go on from, which is empty if none is saved or it is of no use.
absl::StatusOr<PartProgress> LoadProgress(int64_t part, const Plan& plan, const Staging& staging) {
  if (!staging.HasSaved(part)) return PartProgress();
  PartProgress progress = staging.Load(part).value_or(PartProgress());
  const absl::Status usable =
      plan.can_resume() && progress.fingerprint() == plan.Fingerprint(part, progress.file())
          ? staging.VerifyShards(progress)
          : Damaged("the work saved in %s is of other text or settings", staging.folder().string());
  if (IsDamaged(usable)) {
    Say("prepare: starting again, because %s", usable.message());
    RETURN_IF_ERROR(staging.Forget(part));
    return PartProgress();
  }
  RETURN_IF_ERROR(usable);
  Say("prepare: going on from the %s tokens saved in %s",
      WithCommas(progress.train().info().tokens() + progress.heldout().info().tokens()),
      staging.folder().string());
  return progress;
}

}  // namespace

absl::StatusOr<PartProgress> WritePart(const PrepareOptions& options, const Plan& plan,
                                       const Tokenizer& tokenizer, const Staging& staging) {
  ASSIGN_OR_RETURN(PartProgress progress, LoadProgress(options.part, plan, staging));
  if (progress.file() == std::ssize(plan.FilesOf(options.part))) return progress;
  RETURN_IF_ERROR(PartWriter(options, plan, tokenizer, staging, progress).Run());
  return progress;
}

}  // namespace drover
