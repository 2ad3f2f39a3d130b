#include "cli/prediction/prediction_job.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/prediction/workers.h"
#include "cluster/launch/signals.h"
#include "common/console.h"
#include "common/version.h"

namespace drover {
namespace {

// The texts in a chunk. A GPU answers so fast that smaller chunks would keep it waiting for files.
constexpr int kCpuChunkTexts = 512;
constexpr int kGpuChunkTexts = 4096;
constexpr int64_t kRecordsBetweenReports = 1024;

Chunker ChunkerFor(const Predictor& predictor) {
  const PredictRequest& request = predictor.request;
  return {absl::StrCat(kVersion, predictor.checksum, request.task().SerializeAsString(),
                       request.hardware().SerializeAsString(), request.is_logit()),
          request.hardware().device() == DEVICE_CUDA ? kGpuChunkTexts : kCpuChunkTexts};
}

absl::Status ReportProgress(const char* verb, int64_t records) {
  if (records % kRecordsBetweenReports != 0) return absl::OkStatus();
  ShowProgress(absl::StrCat(verb, " record ", WithCommas(records)));
  return StopSignals::requested() ? Stopped("stopped") : absl::OkStatus();
}

absl::Status InputChanged() {
  return Failure("the input changed while it was read. Run the same command again.");
}

}  // namespace

PredictionJob::PredictionJob(const Predictor& predictor, RecordSource records, ChunkFolder folder)
    : request_(predictor.request),
      source_(std::move(records)),
      folder_(std::move(folder)),
      initial_chunker_(ChunkerFor(predictor)) {}

absl::Status PredictionJob::Store(const std::optional<TextChunk>& chunk) {
  if (!chunk) return absl::OkStatus();
  chunks_.push_back({chunk->name, chunk->items.items_size()});
  largest_chunk_bytes_ =
      std::max(largest_chunk_bytes_, static_cast<int64_t>(chunk->items.ByteSizeLong()));
  if (!folder_.HasAnswers(chunk->name)) return folder_.WriteTexts(*chunk);
  answered_earlier_ += chunk->items.items_size();
  return absl::OkStatus();
}

absl::Status PredictionJob::CheckAllPairsOrAllSingle(const Item& item) {
  if (texts_ == 0) pairs_ = !item.second_texts().empty();
  if (pairs_ != item.second_texts().empty()) return absl::OkStatus();
  return BadInput(
      "%s: only one of this file and the first has pairs. Give --text-column, and --pair-column "
      "for pairs.",
      item.where());
}

absl::Status PredictionJob::Split(const InputSink& inspect) {
  Chunker chunker = initial_chunker_;
  RETURN_IF_ERROR(source_([&](const InputRecord& record) -> absl::Status {
    RETURN_IF_ERROR(ReportProgress("reading", ++records_));
    if (record.item != nullptr) {
      RETURN_IF_ERROR(CheckAllPairsOrAllSingle(*record.item));
      ++texts_;
      RETURN_IF_ERROR(Store(chunker.Add(*record.item)));
    }
    return inspect(record);
  }));
  ClearProgress();
  return Store(chunker.Flush());
}

std::string PredictionJob::checksum() const {
  Checksum checksum;
  for (const ChunkInfo& chunk : chunks_) checksum.Update(chunk.name);
  return checksum.Hex();
}

absl::Status PredictionJob::Answer(const Placement& placement) const {
  PredictRequest request = request_;
  request.set_folder(SharedPath(folder_.root()).string());
  // An embedding model reads each text of a pair by itself.
  request.mutable_task()->set_pairs(pairs_ && request.task().task() != TASK_EMBED);
  for (const TableColumn& column : columns()) request.add_keys(column.name);
  return AnswerChunks(request, placement, std::ssize(chunks_), texts_, largest_chunk_bytes_);
}

absl::Status PredictionJob::Join(const AnswerSink& sink) const {
  const size_t width = columns().size();
  // The texts are cut into chunks again, whose names show whether they are still the same.
  Chunker chunker = initial_chunker_;
  size_t chunk = 0;
  std::vector<std::string> values;
  size_t next = 0;
  Answers totals;
  int64_t records = 0;
  RETURN_IF_ERROR(source_([&](const InputRecord& record) -> absl::Status {
    RETURN_IF_ERROR(ReportProgress("writing", ++records));
    if (record.item == nullptr) return sink(record, {});
    if (next == values.size()) {
      if (chunk == chunks_.size()) return InputChanged();
      const auto& [name, texts] = chunks_[chunk++];
      ASSIGN_OR_RETURN(const Answers answers,
                       folder_.ReadAnswers(name, texts * static_cast<int64_t>(width)));
      values.assign(answers.values().begin(), answers.values().end());
      next = 0;
      totals.set_cut_off(totals.cut_off() + answers.cut_off());
      totals.set_tokens(totals.tokens() + answers.tokens());
      totals.set_unknown_tokens(totals.unknown_tokens() + answers.unknown_tokens());
    }
    const std::optional<TextChunk> full = chunker.Add(*record.item);
    if (full && full->name != chunks_[chunk - 1].name) return InputChanged();
    return sink(record, std::span(values).subspan(std::exchange(next, next + width), width));
  }));
  ClearProgress();
  const std::optional<TextChunk> last = chunker.Flush();
  if (records != records_ || chunk < chunks_.size() ||
      (last && last->name != chunks_.back().name)) {
    return InputChanged();
  }
  ReportSkippedAndTruncated(totals);
  return absl::OkStatus();
}

void PredictionJob::ReportSkippedAndTruncated(const Answers& totals) const {
  if (records_ > texts_) {
    Say("%s of %s records have no text, and so no prediction", WithCommas(records_ - texts_),
        WithCommas(records_));
  }
  if (totals.cut_off() > 0) {
    Say("%s of %s texts are cut off to fit a length of %d", WithCommas(totals.cut_off()),
        WithCommas(texts_), request_.task().length());
  }
  if (totals.unknown_tokens() == 0) return;
  const bool are_many = static_cast<double>(totals.unknown_tokens()) >
                        kDefaultMaxUnknown * static_cast<double>(totals.tokens());
  Say("%s%s of %s tokens are unknown to the model%s", are_many ? "warning: " : "",
      WithCommas(totals.unknown_tokens()), WithCommas(totals.tokens()),
      are_many ? ". Use one that knows the text's language." : "");
}

}  // namespace drover
