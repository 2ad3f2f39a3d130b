#include "trainer/commands/predict.h"

#include <sys/prctl.h>

#include <cmath>
#include <csignal>

#include "cluster/collective/world.h"
#include "dataloader/prediction/chunks.h"
#include "dataloader/prefetcher.h"
#include "dataloader/task/item_encoder.h"
#include "dataloader/tokenizer/load.h"
#include "trainer/exceptions.h"
#include "trainer/step_input.h"
#include "trainer/tasks/task_criterion.h"
#include "trainer/tasks/task_model.h"
#include "trainer/weights.h"

namespace drover {
namespace {

// The most outputs that are in memory at a time, unless one item has more.
constexpr int64_t kMaxBufferedOutputs = 1 << 22;

struct EncodedChunk {
  LabelledItems items;
  std::vector<EncodedItem> encoded;
  Answers answers;  // Has only the counts so far.
};

absl::StatusOr<EncodedChunk> Encode(const ChunkFolder& folder, const std::string& name,
                                    const Tokenizer& tokenizer, const TaskInfo& task) {
  EncodedChunk chunk;
  ASSIGN_OR_RETURN(chunk.items, folder.ReadTexts(name));
  ItemEncoder encoder(tokenizer, task);
  for (const Item& item : chunk.items.items()) {
    ASSIGN_OR_RETURN(chunk.encoded.emplace_back(), encoder.Encode(item));
  }
  chunk.answers.set_cut_off(encoder.truncated_items());
  chunk.answers.set_tokens(encoder.token_counts().all);
  chunk.answers.set_unknown_tokens(encoder.token_counts().unknown);
  return chunk;
}

absl::Status Answer(const PredictRequest& request, TaskModel& model, const TaskScorer& scorer,
                    EncodedChunk& chunk) {
  for (int first = 0; first < std::ssize(chunk.encoded);) {
    size_t count = 0;
    for (int64_t size = 0; first + count < chunk.encoded.size() && size < kMaxBufferedOutputs;) {
      size += model.CountOutputs(chunk.encoded[first + count++]);
    }
    for (const auto& outputs :
         model.OutputsByItem(std::span(chunk.encoded).subspan(first, count))) {
      const Item& item = chunk.items.items(first);
      RETURN_IF_ERROR(CheckFinite(outputs, request.model().name(), item));
      Prediction prediction = scorer.Predict(item, chunk.encoded[first++], outputs);
      prediction.details["prediction"] = std::move(prediction.value);
      if (request.is_logit()) prediction.details["probability"] = 1 / (1 + std::exp(-outputs[0]));
      for (const std::string& key : request.keys()) {
        chunk.answers.add_values(Dump(prediction.details[key]));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status AnswerShare(const PredictRequest& request, const ChunkFolder& folder,
                         const World& world) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   folder.Unanswered(world.rank(), world.size()));
  if (names.empty()) return absl::OkStatus();
  const TaskInfo& task = request.task();
  ASSIGN_OR_RETURN(StoredModel stored, StoredModel::Open(request.model().path()));
  if (task.task() == TASK_EMBED) RETURN_IF_ERROR(stored.UseForEmbeddings());
  ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(stored.tokenizer_folder(),
                                                       stored.training().tokenizer_fingerprint()));
  Prefetcher<EncodedChunk> chunks({0, std::ssize(names)}, [&](int64_t i) {
    return Encode(folder, names[i], *tokenizer, task);
  });

  ASSIGN_OR_RETURN(const Hardware hardware,
                   SelectHardware(request.hardware(), world.local_rank(), world.local_size()));
  ASSIGN_OR_RETURN(const Model weights, LoadFrozenModel(stored, stored.config(), hardware.compute));
  TaskModel model(weights, [&](std::span<const Example> sequences) {
    return PackForInference(weights.config, hardware, sequences);
  });
  const std::unique_ptr<TaskScorer> scorer = MakeScorer(task, /*positive=*/{});
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(EncodedChunk chunk, chunks.Next());
    RETURN_IF_ERROR(Answer(request, model, *scorer, chunk));
    RETURN_IF_ERROR(folder.WriteAnswers(name, chunk.answers));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunPredict(const PredictRequest& request) {
  // Without its parent, a worker would race with the next run in this folder.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The workers never talk to each other. They use MPI only to learn their ranks.
  const bool uses_mpi = request.workers() > 1;
  ASSIGN_OR_RETURN(const auto world,
                   uses_mpi ? World::Join(request.workers()) : std::make_unique<World>());
  const ChunkFolder folder(request.folder());
  absl::Status status = CatchExceptions([&] { return AnswerShare(request, folder, *world); },
                                        "Give a shorter --length, or fewer --workers.");
  if (!status.ok()) folder.RecordError(status);
  if (status.ok() && uses_mpi) World::Leave();
  return status;
}

}  // namespace drover
