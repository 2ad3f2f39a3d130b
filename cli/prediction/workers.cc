#include "cli/prediction/workers.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "cli/job/worker_command.h"
#include "cluster/launch/signals.h"
#include "common/clock.h"
#include "common/console.h"
#include "common/ranges.h"
#include "dataloader/prediction/chunks.h"

namespace drover {
namespace {

// How long the workers may take over a chunk, for each MiB of its text.
constexpr double kSecondsPerMib = 3600;
constexpr size_t kLogBytesShown = 2000;

// `done` of `chunks` are answered, of which `done_before` were at the start.
std::string DescribeProgress(int64_t done, int64_t done_before, int64_t chunks, int64_t texts,
                             double seconds) {
  std::string line =
      absl::StrFormat("predicting: %d%% of %s texts", 100 * done / chunks, WithCommas(texts));
  if (done == done_before) return line;
  const double chunks_per_second = static_cast<double>(done - done_before) / seconds;
  return absl::StrFormat(
      "%s, %.0f a second, %s left", line,
      chunks_per_second * static_cast<double>(texts) / static_cast<double>(chunks),
      HumanSeconds(static_cast<double>(chunks - done) / chunks_per_second));
}

absl::Status DescribeFailure(const ChunkFolder& folder, int exit_code, const Path& log) {
  RETURN_IF_ERROR(folder.RecordedError());
  const std::string output = ReadFile(log).value_or("");
  return Failure(
      "the workers ended with %d. Run the same command again to go on. They printed:\n%s",
      exit_code,
      absl::StripAsciiWhitespace(std::string_view(output).substr(
          output.size() - std::min(output.size(), kLogBytesShown))));
}

}  // namespace

absl::Status AnswerChunks(PredictRequest request, const Placement& placement, int64_t chunks,
                          int64_t texts, int64_t largest_chunk_bytes) {
  const ChunkFolder folder(request.folder());
  ASSIGN_OR_RETURN(std::vector<std::string> waiting, folder.Unanswered());
  if (waiting.empty()) return absl::OkStatus();
  const int64_t done_before = chunks - std::ssize(waiting);

  // One chunk is too little work to share.
  Launcher launcher;
  if (chunks > 1) {
    ASSIGN_OR_RETURN(launcher, Launcher::Choose(placement.launcher));
    ASSIGN_OR_RETURN(const int per_node,
                     WorkersPerNode({.job = request.hardware()}, placement, launcher));
    launcher.set_workers_per_node(per_node);
  }
  request.set_workers(launcher.workers());
  const Path log = folder.root() / "workers.log";
  const Subreaper subreaper;
  const absl::Cleanup clean_up = [&] {
    subreaper.KillAll();
    ClearProgress();
  };
  // The request has every class's name, which may be too long for a command line.
  const Path request_file = folder.root() / "request.txt";
  RETURN_IF_ERROR(WriteFileWithoutSync(request_file, ToTextLine(request)));
  const CommandLine command = {WorkerProgram(), "predict", request_file};
  ASSIGN_OR_RETURN(const auto process, launcher.workers() == 1
                                           ? Process::Start(command, {.log = log})
                                           : launcher.Start(command, log, "predict"));
  const Stopwatch started;
  Stopwatch since_progress;
  const double deadline =
      kSecondsPerMib * static_cast<double>(CeilDiv(largest_chunk_bytes, 1 << 20));
  for (double pause = 0.2;;) {
    const std::optional<int> code = process->Wait(pause);
    const Stopwatch listing;
    const size_t before = waiting.size();
    ASSIGN_OR_RETURN(waiting, folder.Unanswered());
    pause = std::clamp(50 * listing.seconds(), 0.2, 5.0);
    if (waiting.empty() && code) return absl::OkStatus();
    if (StopSignals::requested()) return Stopped("stopped");
    if (code) return DescribeFailure(folder, *code, log);
    if (waiting.size() < before) since_progress.Lap();
    if (since_progress.seconds() > deadline) {
      return Failure("no worker has answered for %s. Run the same command again to go on.",
                     HumanSeconds(deadline));
    }
    if (chunks == 1) continue;
    ShowProgress(DescribeProgress(chunks - std::ssize(waiting), done_before, chunks, texts,
                                  started.seconds()));
  }
}

}  // namespace drover
