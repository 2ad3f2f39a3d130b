#include "trainer/commands/doctor.h"

#include <cstdio>

#include "cluster/collective/pair_probe.h"
#include "common/host.h"
#include "common/manifest_io.h"
#include "trainer/checks/attention_timing.h"
#include "trainer/checks/kernel_checks.h"
#include "trainer/checks/training_check.h"
#include "trainer/commands/calibrate.h"
#include "trainer/commands/preflight.h"
#include "trainer/exceptions.h"

namespace drover {
namespace {

constexpr int kSeeds = 6;
constexpr size_t kMaxFailureBytes = 600;

// Runs the checks on one rank. Each result is printed as soon as it is known, so that a later hang
// or crash loses none of them.
class DoctorChecks {
 public:
  explicit DoctorChecks(World& world) : world_(world) {}

  absl::Status Run(const Job& job) {
    findings_.set_host(HostName());
    findings_.set_software(DeviceVersions() + ", " + CollectiveVersions());
    Print();
    ASSIGN_OR_RETURN(const Hardware hardware,
                     SelectHardware(job, world_.local_rank(), world_.local_size()));
    RETURN_IF_ERROR(CheckOwnGpu(world_, hardware.gpu_id));
    // GPUs on a node share a power budget, so all ranks are timed at the same moment.
    RETURN_IF_ERROR(world_.Barrier());
    findings_.set_hardware(hardware.description);
    findings_.set_flops(MeasureFlops(hardware.compute, /*seconds=*/1));
    Print();
    for (const KernelCheck& check : KernelChecks()) {
      Print(CompareWithReference(check, hardware.compute, kSeeds));
    }
    RETURN_IF_ERROR(CheckCollective(hardware.compute));
    for (int parity = 0; parity < 2 && world_.size() > 2; ++parity) {
      RETURN_IF_ERROR(TimeLinks(hardware.compute.device, parity));
    }
    // Attention is timed last, so that a crash in cuDNN cannot hide the checks that training
    // depends on.
    for (const AttentionTiming& timing : TimeAttention(hardware.compute)) {
      *findings_.add_attention() = timing;
      Print();
    }
    findings_.set_finished(true);
    Print();
    return absl::OkStatus();
  }

  void PrintFailure(const absl::Status& status) {
    findings_.set_failure(status.message().substr(0, kMaxFailureBytes));
    Print();
  }

 private:
  // Measures the all-reduce bandwidth, and compares a few distributed training steps with the
  // reference.
  absl::Status CheckCollective(const Compute& compute) {
    ASSIGN_OR_RETURN(const auto collective, MakeCollective(world_, compute.device));
    ASSIGN_OR_RETURN(const Probe probe, ProbeCollective(world_, *collective, compute.device));
    findings_.set_collective(collective->name());
    findings_.set_bandwidth(probe.bandwidth);
    findings_.set_transport(probe.transport.name);
    findings_.set_leaves_fabric_idle(probe.transport.leaves_fabric_idle);
    Print();
    ASSIGN_OR_RETURN(const std::vector<Comparison> steps,
                     CompareTraining(compute, world_, *collective));
    for (const Comparison& comparison : steps) Print(comparison);
    if (const absl::Status closed = collective->Close(); !closed.ok()) {
      findings_.add_warnings(closed.message().substr(0, kMaxFailureBytes));
      Print();
    }
    return absl::OkStatus();
  }

  // Times the links of one round of rank pairs. The lower rank of each pair prints the result.
  absl::Status TimeLinks(at::Device device, int parity) {
    const PairRound round{.between_nodes = world_.local_size() < world_.size(), .parity = parity};
    ASSIGN_OR_RETURN(const std::optional<PairProbe> own,
                     ProbePair(world_, device, /*nccl=*/{}, round, world_.timeout_seconds()));
    if (!own) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Probe probe, own->result);
    if (own->peer < world_.rank()) return absl::OkStatus();
    findings_.set_link_peer(own->peer);
    findings_.set_link_bandwidth(probe.bandwidth);
    Print();
    return absl::OkStatus();
  }

  void Print(const Comparison& comparison) {
    *findings_.add_comparisons() = comparison;
    Print();
  }

  void Print() {
    findings_.set_rank(world_.rank());
    absl::PrintF("findings: %s\n", ToTextLine(std::exchange(findings_, {})));
    std::fflush(stdout);
  }

  World& world_;
  Findings findings_;  // The results that have not been printed yet.
};

}  // namespace

absl::Status RunDoctor(const DoctorRequest& request) {
  ASSIGN_OR_RETURN(const auto world, World::Join(request.workers()));
  DoctorChecks checks(*world);
  const absl::Status status = CatchExceptions([&] { return checks.Run(request.hardware()); },
                                              "Check what else is using the device.");
  if (!status.ok()) {
    checks.PrintFailure(status);
    return FromExitCode(1);
  }
  World::Leave();
  return absl::OkStatus();
}

}  // namespace drover
