// `drover doctor`: launches workers that check the hardware, and prints a report of their findings.
#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "cli/commands.h"
#include "cli/flags/shared_flags.h"
#include "cli/job/run_job.h"
#include "cli/job/worker_command.h"
#include "cli/report/diagnosis.h"
#include "cluster/launch/signals.h"
#include "common/clock.h"
#include "common/console.h"
#include "common/host.h"

namespace drover {
namespace {

class Doctor final : public Command {
  Help help() const override {
    return {"doctor",
            "Check the GPUs, kernels, NCCL, MPI and the launcher, and find slow nodes and links",
            "  drover doctor\n"
            "  drover doctor --precision fp16 --json\n"
            "  drover submit --nodes 4 --gpus-per-node 8 --time 15 --command doctor\n"
            "It exits with 1 if a check fails. A slow node or link is a warning."};
  }

  void Declare(Flags& flags) override {
    flags.Number<int64_t>("--workers-per-node", placement_.workers_per_node, 1, 4096,
                          "Ranks per node. Default: one per GPU, or one per Slurm task");
    flags.Optional("--launcher", placement_.launcher, "auto, local, srun or mpirun");
    flags.Number<int64_t>("--timeout", timeout_, 1, 86400, "Timeout for all checks, in seconds");
    flags.Switch("--json", json_, "Print JSON");
    hardware_.Declare(flags);
  }

  absl::Status Run() override {
    DoctorRequest request;
    ASSIGN_OR_RETURN(*request.mutable_hardware(), hardware_.Get());
    ASSIGN_OR_RETURN(Launcher launcher, Launcher::Choose(placement_.launcher));
    ASSIGN_OR_RETURN(const int per_node, CountWorkers(request.hardware(), launcher));
    launcher.set_workers_per_node(per_node);
    request.set_workers(launcher.workers());

    Say("checking %s", launcher.Describe());
    std::string output;
    const absl::Status launch_status = Launch(launcher, request, output);
    const std::vector<Findings> ranks = ReadFindings(output, launcher.workers());
    Json report = Diagnose(ranks, launch_status);
    report["launcher"] = launcher.Describe();
    absl::PrintF("%s", json_ ? Dump(report) + "\n" : DiagnosisText(report));
    if (report["problems"].empty()) return absl::OkStatus();
    const bool explained = launch_status.ok() || std::ranges::any_of(ranks, &Findings::has_failure);
    if (explained) return Failure("not every check passed");
    return Failure("not every check passed. The launcher printed:\n%s",
                   absl::StripAsciiWhitespace(WithoutFindings(output)));
  }

  absl::StatusOr<int> CountWorkers(const Job& hardware, const Launcher& launcher) const {
    // If there is no GPU to use, start one worker anyway: it can explain why better than this
    // process, which does not load CUDA.
    if (hardware.device() == DEVICE_CUDA && (!IsCudaBuild() || VisibleGpus() == 0)) return 1;
    return WorkersPerNode({.job = hardware}, placement_, launcher);
  }

  // Runs the workers until they exit or time out. Sets `output` to all that they printed, even if
  // they failed.
  absl::Status Launch(const Launcher& launcher, const DoctorRequest& request,
                      std::string& output) const {
    const Path log = TemporaryPath();
    const StopSignals signals;
    const Subreaper subreaper;
    const absl::Cleanup clean_up = [&] {
      subreaper.KillAll();
      ClearProgress();
      output = ReadFile(log).value_or("");
      RemoveRecursively(log).IgnoreError();
    };
    ASSIGN_OR_RETURN(const auto process,
                     launcher.Start(WorkerCommand("doctor", request), log, "doctor"));
    for (const Stopwatch waited; waited.seconds() < static_cast<double>(timeout_);) {
      const std::optional<int> code = process->Wait(0.2);
      if (code) return *code == 0 ? absl::OkStatus() : Failure("the workers exited with %d", *code);
      if (StopSignals::requested()) return Failure("the checks were interrupted");
      ShowProgress(absl::StrCat("checking, for ", HumanSeconds(waited.seconds()), " so far"));
    }
    return Failure("the checks did not end in %d seconds (--timeout)", timeout_);
  }

  Placement placement_;
  int64_t timeout_ = 600;
  bool json_ = false;
  HardwareFlags hardware_{"auto"};
};

}  // namespace

std::unique_ptr<Command> DoctorCommand() { return std::make_unique<Doctor>(); }

}  // namespace drover
