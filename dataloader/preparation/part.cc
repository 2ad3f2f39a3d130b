// Text flows from the CorpusReader through the DuplicateFilter, if enabled, to the ParallelEncoder.
// Its tokens then go through the SplitRouter into shards.
#include "dataloader/preparation/part.h"

#include <algorithm>

#include "common/console.h"
#include "dataloader/preparation/duplicates.h"
#include "dataloader/preparation/parallel_encoder.h"
#include "dataloader/preparation/preview.h"
#include "dataloader/preparation/split_router.h"

namespace drover {
namespace {

// Runs that pipeline for one part, continuing from `progress` and saving it periodically.
class PartWriter {
 public:
  PartWriter(const PrepareOptions& options, const PreparePlan& plan, const Tokenizer& tokenizer,
             const Staging& staging, PartProgress& progress)
      : options_(options),
        plan_(plan),
        tokenizer_(tokenizer),
        staging_(staging),
        progress_(progress),
        files_(plan.FilesOf(options.part)),
        unknown_id_(tokenizer.vocabulary().unknown),
        router_(options, plan, staging.data(), tokenizer, progress),
        encoder_(tokenizer, options.threads, [this](const auto& text) { return Write(text); }) {
    unknown_.Merge(progress.unknown());
  }

  absl::Status Run() {
    // The hashes for deduplication and the document count for interleaving are not saved. If either
    // is in use, reading restarts at the first file, and AddParagraph skips what was already
    // written.
    const bool must_reread = options_.deduplicate || plan_.interleaves_documents();
    file_ = must_reread ? 0 : progress_.file();
    RETURN_IF_ERROR(RecordOtherHeldOutFiles());
    CorpusReader reader(options_.corpus.reading, "prepare", files_.subspan(file_), plan_.metadata(),
                        tokenizer_.vocabulary().size());
    if (!must_reread) reader.summary = progress_.before_file();
    const ParagraphSink add = [this](const Paragraph& paragraph) {
      return AddParagraph(paragraph);
    };
    DuplicateFilter duplicates(add, reader.summary);
    const ParagraphSink add_unless_duplicate = [&](const Paragraph& paragraph) {
      return duplicates.Add(paragraph);
    };

    for (; file_ < std::ssize(files_); ++file_) {
      if (plan_.FirstFileOf(options_.part) + file_ == plan_.heldout_files().size()) {
        reader.StartSplit();
      }
      before_file_ = reader.summary;
      paragraphs_ = 0;
      RETURN_IF_ERROR(
          reader.Read(files_[file_], options_.deduplicate ? add_unless_duplicate : add));
      RETURN_IF_ERROR(duplicates.EndDocument());
    }
    before_file_ = reader.summary;
    RETURN_IF_ERROR(UpdateProgress());
    return router_.Finish();
  }

 private:
  // Records the hashes of the held-out files that Run's loop will not read: those that belong to
  // other parts, and those that were finished before resuming.
  absl::Status RecordOtherHeldOutFiles() {
    const std::span<const Path> heldout = plan_.heldout_files();
    const size_t first = plan_.FirstFileOf(options_.part);
    CorpusReader reader(options_.corpus.reading, "prepare", heldout, plan_.metadata(),
                        tokenizer_.vocabulary().size());
    const ParagraphSink record = [this](const Paragraph& text) {
      return router_.RecordHeldOut(text);
    };
    for (size_t i = 0; i < heldout.size(); ++i) {
      if (i < first + file_ || i >= first + files_.size()) {
        RETURN_IF_ERROR(reader.Read(heldout[i], record));
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddParagraph(const Paragraph& paragraph) {
    if (plan_.IsHeldOut(options_.part, file_)) RETURN_IF_ERROR(router_.RecordHeldOut(paragraph));
    documents_read_ += paragraph.starts_document ? 1 : 0;
    if (plan_.interleaves_documents() && (documents_read_ - 1) % options_.parts != options_.part) {
      return absl::OkStatus();
    }
    ++paragraphs_;
    if (std::pair(file_, paragraphs_) <= std::pair(progress_.file(), progress_.paragraphs())) {
      return absl::OkStatus();  // This paragraph was written before the last save.
    }
    if (!plan_.IsHeldOut(options_.part, file_)) AddToPreviews(paragraph, tokenizer_, progress_);
    RETURN_IF_ERROR(encoder_.Add(paragraph, file_));
    return std::exchange(is_save_due_, false) ? Save() : absl::OkStatus();
  }

  // Receives the encoder's results, and routes them into the splits.
  absl::Status Write(const EncodedText& text) {
    std::span<const TokenId> ids = text.ids;
    for (const SentenceChunk& chunk : text.chunks) {
      const std::span<const TokenId> tokens = ids.first(chunk.tokens());
      ids = ids.subspan(tokens.size());
      Count(chunk, tokens);
      RETURN_IF_ERROR(router_.Add(chunk, tokens));
    }
    unknown_.Merge(text.unknown.List());
    is_save_due_ = plan_.can_resume() && since_save_.seconds() >= options_.save_seconds;
    return absl::OkStatus();
  }

  // Adds `chunk` to the counts of tokens and unknown tokens for its file.
  void Count(const SentenceChunk& chunk, std::span<const TokenId> tokens) {
    if (tokens.empty() && chunk.start() != SentenceChunk::WITHIN_SENTENCE) {
      progress_.set_sentences_without_tokens(progress_.sentences_without_tokens() + 1);
    }
    const auto add = [file = static_cast<int>(chunk.file())](auto& counts, int64_t count) {
      if (counts.size() <= file) counts.Resize(file + 1, 0);
      counts[file] += count;
    };
    add(*progress_.mutable_tokens_by_file(), std::ssize(tokens));
    add(*progress_.mutable_unknown_tokens_by_file(), std::ranges::count(tokens, unknown_id_));
  }

  // Waits for the encoder, so that `progress_` covers every paragraph read so far, and records the
  // reader's position in it.
  absl::Status UpdateProgress() {
    RETURN_IF_ERROR(encoder_.Drain());
    progress_.set_fingerprint(plan_.Fingerprint(options_.part, file_));
    progress_.set_file(file_);
    progress_.set_paragraphs(paragraphs_);
    *progress_.mutable_before_file() = before_file_;
    *progress_.mutable_unknown() = unknown_.List();
    return absl::OkStatus();
  }

  absl::Status Save() {
    RETURN_IF_ERROR(UpdateProgress());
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
  const PreparePlan& plan_;
  const Tokenizer& tokenizer_;
  const Staging& staging_;
  PartProgress& progress_;
  std::span<const Path> files_;
  TokenId unknown_id_;
  SplitRouter router_;
  UnknownTokenCounts unknown_;
  ParallelEncoder encoder_;

  // The reader's position: the current file among this part's own, the paragraphs of that file that
  // this part has taken, the documents read from all files, and the reader's summary as it was
  // before the current file.
  int64_t file_ = 0;
  int64_t paragraphs_ = 0;
  int64_t documents_read_ = 0;
  CorpusSummary before_file_;

  Stopwatch since_save_;
  bool is_save_due_ = false;
  bool has_warned_ = false;
};

// Returns the progress to resume from. It is empty if nothing was saved, or if what was saved is
// damaged or was made with other text or settings; in those cases the saved file is deleted.
absl::StatusOr<PartProgress> LoadProgress(int64_t part, const PreparePlan& plan,
                                          const Staging& staging) {
  if (!staging.HasSaved(part)) return PartProgress();
  PartProgress progress = staging.Load(part).value_or(PartProgress());
  const absl::Status usable =
      plan.can_resume() && progress.fingerprint() == plan.Fingerprint(part, progress.file())
          ? staging.VerifyShards(progress)
          : Damaged("the work saved in %s is of other text or settings", staging.folder().string());
  if (IsDamaged(usable)) {
    Say("prepare: starting again, because %s", usable.message());
    RETURN_IF_ERROR(staging.DeleteProgress(part));
    return PartProgress();
  }
  RETURN_IF_ERROR(usable);
  Say("prepare: going on from the %s tokens saved in %s",
      WithCommas(progress.train().info().tokens() + progress.heldout().info().tokens()),
      staging.folder().string());
  return progress;
}

}  // namespace

absl::StatusOr<PartProgress> WritePart(const PrepareOptions& options, const PreparePlan& plan,
                                       const Tokenizer& tokenizer, const Staging& staging) {
  ASSIGN_OR_RETURN(PartProgress progress, LoadProgress(options.part, plan, staging));
  if (progress.file() == std::ssize(plan.FilesOf(options.part))) return progress;
  RETURN_IF_ERROR(PartWriter(options, plan, tokenizer, staging, progress).Run());
  return progress;
}

}  // namespace drover
