#include "trainer/commands/worker.h"

#include <unistd.h>

#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "cluster/launch/signals.h"
#include "common/clock.h"
#include "common/host.h"
#include "common/manifest_io.h"
#include "trainer/commands/preflight.h"
#include "trainer/exceptions.h"
#include "trainer/micro_batch_trial.h"
#include "trainer/step_loop.h"
#include "trainer/step_memory.h"
#include "trainer/training_setup.h"
#include "trainer/weights.h"

namespace drover {
namespace {

// A network file system may take this long to show a new file.
constexpr double kVisibilitySeconds = 90;

std::string WeightsChecksum(const Model& model) {
  const at::Tensor weights = model.parameters.weights().cpu();
  return ChecksumOf(AsBytes(std::span(weights.const_data_ptr<float>(), weights.numel())));
}

std::string MemoryRemedy(const Job& job) {
  if (job.micro_batch() == 1) {
    return job.recompute() ? "Choose a shorter length or a smaller model." : "Set recompute=true.";
  }
  return absl::StrCat(
      job.micro_batch() == 0
          ? "Set micro_batch below the size that was last tried, or else that `drover plan` shows"
          : absl::StrCat("Lower micro_batch from ", job.micro_batch()),
      job.recompute() ? "." : ", or set recompute=true.");
}

// Also makes sure that this host sees the same storage as the coordinator's.
absl::StatusOr<std::unique_ptr<Dataset>> OpenData(const RunDir& run, const JoinReply& join_reply) {
  if (::access(run.checkpoints().c_str(), W_OK) != 0) {
    return FileError("write to", run.checkpoints());
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Dataset> data, Dataset::Open(join_reply.job().data()));
  if (data->fingerprint() == join_reply.data_fingerprint()) return data;
  return BadInput(
      "%s is not the data set that the coordinator sees there. Put it on a file system that all "
      "nodes share.",
      data->folder().string());
}

absl::Status SetStartingState(const RunDir& run, CoordinatorClient& link, TrainingSetup& setup,
                              Trainer& trainer) {
  if (const int64_t step = link.join_reply().resume_step(); step > 0) {
    const absl::StatusOr<Checkpoint> checkpoint = Checkpoint::Open(run.checkpoint(step));
    // It was whole a moment ago. That is no reason to give up: the next attempt looks again.
    if (!checkpoint.ok()) return Failure("%s", checkpoint.status().message());
    trainer.state() = checkpoint->manifest().state();
    return LoadCheckpoint(setup.model(), trainer.moments(), *checkpoint);
  }
  ASSIGN_OR_RETURN(const std::string origin, setup.SetFirstWeights());
  if (!origin.empty()) link.NoteOnce(origin);
  return absl::OkStatus();
}

// A reproducible run keeps its bits only on one kind of device.
void RecordGpuKind(const Job& job, const Hardware& hardware, CoordinatorClient& link,
                   TrainerState& state) {
  const auto name = [](const std::string& kind) { return kind.empty() ? "a CPU" : "the " + kind; };
  if (job.reproducible() && link.join_reply().resume_step() > 0 &&
      state.gpu_kind() != hardware.gpu_kind) {
    link.NoteOnce(absl::StrFormat(
        "warning: the checkpoint was made on %s, and this is %s, so from here the run's bits "
        "differ from those of an unbroken run",
        name(state.gpu_kind()), name(hardware.gpu_kind)));
  }
  state.set_gpu_kind(hardware.gpu_kind);
}

absl::Status Train(const RunDir& run, int attempt, World& world, CoordinatorClient& link) {
  const Job& job = link.join_reply().job();
  world.set_timeout_seconds(job.timeouts().collective_seconds());
  RETURN_IF_ERROR(CheckStepsFit(job, link.join_reply().resume_step(), world.size(),
                                HostBytesPerWorker(world.local_size())));
  link.SetActivity(0, USE_STARTUP, "checking its device");
  ASSIGN_OR_RETURN(Hardware hardware, SetUpHardware(world, link));
  if (job.trace().rank() >= world.size()) {
    link.NoteOnce(absl::StrFormat(
        "warning: trace.rank is %d, but the last rank is %d, so nothing will be traced",
        job.trace().rank(), world.size() - 1));
  }

  link.SetActivity(0, USE_DATA, "opening the data");
  ASSIGN_OR_RETURN(const auto data, OpenData(run, link.join_reply()));

  ASSIGN_OR_RETURN(const auto collective, ConnectRanks(world, link, hardware));

  link.SetActivity(0, USE_DATA, "loading the model");
  ASSIGN_OR_RETURN(const auto setup, TrainingSetup::Make(run, job, *data, hardware.compute));
  Model& model = setup->model();
  if (TriesMicroBatches(job, hardware)) {
    link.SetActivity(0, USE_STARTUP, "trying a micro-batch");
    hardware.micro_batches = TryMicroBatches(
        job, hardware, world.size(), model, [&] { return setup->MakeObjective(); },
        [&](const std::string& note) {
          link.Note(absl::StrCat("rank ", world.rank(), ": ", note));
        });
  }
  link.SetActivity(0, USE_DATA, "loading the weights");
  const std::unique_ptr<Objective> objective = setup->MakeObjective();
  Trainer trainer(job, model, *objective, world, *collective);
  RETURN_IF_ERROR(SetStartingState(run, link, *setup, trainer));
  RecordGpuKind(job, hardware, link, trainer.state());
  link.SetWaitingForPeers(0);
  RETURN_IF_ERROR(CheckSameAsRankZero(world, "weights' checksum", WeightsChecksum(model),
                                      "Check that all nodes have the same kind of processor."));

  Saver saver(run, attempt, SavedBuffers(model, trainer.moments()), link);
  RETURN_IF_ERROR(StepLoop(run, *data, hardware, *objective, trainer, saver, world, link).Run());

  // The work is saved, so a library that cannot shut down must not fail the run.
  link.SetActivity(link.heartbeat().step(), USE_SAVING, "shutting down");
  if (const absl::Status closed = collective->Close(); !closed.ok()) {
    link.Note(absl::StrFormat("warning: rank %d: %s", world.rank(), closed.message()));
  }
  return absl::OkStatus();
}

absl::StatusOr<AttemptRecord> ReadAttempt(const RunDir& run, int attempt) {
  const Path path = run.attempts().record(attempt);
  const Stopwatch waited;
  while (run.exists() && !Exists(path) && waited.seconds() < kVisibilitySeconds) SleepFor(0.2);
  absl::StatusOr<AttemptRecord> record = ReadManifest<AttemptRecord>(path, kAttemptVersion);
  if (record.ok()) return record;
  return Annotate(record.status(), "the run directory must be visible to every worker, and on " +
                                       HostName() + " it is not");
}

}  // namespace

absl::Status RunWorker(const RunDir& run, int attempt, int workers) {
  const StopSignals signals;
  ::setenv("GRPC_DNS_RESOLVER", "native", /*overwrite=*/0);  // Names resolve as for other programs.
  ASSIGN_OR_RETURN(const auto world, World::Join(workers));
  ASSIGN_OR_RETURN(const AttemptRecord record, ReadAttempt(run, attempt));
  run.RememberIdentity();
  ASSIGN_OR_RETURN(std::unique_ptr<CoordinatorClient> link,
                   CoordinatorClient::Join(record, world->rank()));

  const absl::Status status = CatchExceptions([&] { return Train(run, attempt, *world, *link); },
                                              MemoryRemedy(link->join_reply().job()));
  if (!status.ok()) {
    link->SendFailure(status);
    return status;
  }
  link.reset();
  World::Leave();
  return status;
}

}  // namespace drover
