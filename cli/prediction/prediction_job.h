// Applies a model to a stream of records, in three stages: it writes their texts into chunks, has
// workers answer those, and reads the records again to join each with its answer.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cli/job/run_job.h"
#include "cli/prediction/predictor.h"
#include "dataloader/prediction/chunks.h"
#include "dataloader/prediction/inputs.h"

namespace drover {

// A StopSignals must exist while this is used. After a signal, its methods return Stopped.
class PredictionJob {
 public:
  // Passes the records to a sink. It must give the same ones each time.
  using RecordSource = std::function<absl::Status(const InputSink&)>;
  // Receives a record, and the JSON text of each of columns(), or none if the record has no text.
  using AnswerSink = std::function<absl::Status(const InputRecord&, std::span<const std::string>)>;

  // `folder` must be prepared. The predictor's request must have its hardware.
  PredictionJob(const Predictor& predictor, RecordSource records, ChunkFolder folder);

  // The three stages, to be called in order. `inspect` sees each record as Split reads it.
  absl::Status Split(const InputSink& inspect);
  absl::Status Answer(const Placement& placement) const;
  absl::Status Join(const AnswerSink& sink) const;

  // These describe what Split has read.
  int64_t records() const { return records_; }
  int64_t texts() const { return texts_; }
  int64_t texts_answered_earlier() const { return answered_earlier_; }
  std::vector<TableColumn> columns() const { return AnswerColumns(request_, pairs_); }
  std::string checksum() const;  // Of the texts, the model and the settings.

 private:
  struct ChunkInfo {
    std::string name;
    int texts = 0;
  };

  absl::Status Store(const std::optional<TextChunk>& chunk);
  absl::Status CheckAllPairsOrAllSingle(const Item& item);
  void ReportSkippedAndTruncated(const Answers& totals) const;

  PredictRequest request_;
  RecordSource source_;
  ChunkFolder folder_;
  Chunker initial_chunker_;  // Each pass cuts the texts with a copy.

  std::vector<ChunkInfo> chunks_;
  int64_t records_ = 0;
  int64_t texts_ = 0;
  int64_t answered_earlier_ = 0;
  int64_t largest_chunk_bytes_ = 0;
  bool pairs_ = false;
};

}  // namespace drover
