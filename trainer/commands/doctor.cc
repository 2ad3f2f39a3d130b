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
constexpr size_t kLongestFailure = 600;

class Examination {
 public:
  explicit Examination(World& world) : world_(world) {}

  absl::Status Run(const Job& job) {
    found_.set_host(HostName());
    found_.set_software(DeviceVersions() + ", " + CollectiveVersions());
    Tell();
    ASSIGN_OR_RETURN(const Hardware hardware,
                     SelectHardware(job, world_.local_rank(), world_.local_size()));
    RETURN_IF_ERROR(CheckOwnGpu(world_, hardware.gpu_id));
    RETURN_IF_ERROR(world_.Barrier());  // Neighbours share power, so all are timed together.
    found_.set_hardware(hardware.description);
    found_.set_flops(MeasureFlops(hardware.compute, /*seconds=*/1));
    Tell();
    for (const KernelCheck& check : KernelChecks()) {
      Tell(CompareWithReference(check, hardware.compute, kSeeds));
    }
    RETURN_IF_ERROR(CheckTogether(hardware.compute));
    for (int parity = 0; parity < 2 && world_.size() > 2; ++parity) {
      RETURN_IF_ERROR(TimeLinks(hardware.compute.device, parity));
    }
    // This comes last, so that a crash in cuDNN hides nothing that training depends on.
    for (const AttentionTiming& timing : TimeAttention(hardware.compute)) {
      *found_.add_attention() = timing;
      Tell();
    }
    found_.set_finished(true);
    Tell();
    return absl::OkStatus();
  }

  void TellFailure(const absl::Status& status) {
    found_.set_failure(status.message().substr(0, kLongestFailure));
    Tell();
  }

 private:
  absl::Status CheckTogether(const Compute& compute) {
    ASSIGN_OR_RETURN(const auto collective, MakeCollective(world_, compute.device));
    ASSIGN_OR_RETURN(const Probe probe, ProbeCollective(world_, *collective, compute.device));
    found_.set_collective(collective->name());
    found_.set_bandwidth(probe.bandwidth);
    found_.set_transport(probe.transport.name);
    found_.set_leaves_infiniband_idle(probe.transport.leaves_infiniband_idle);
    Tell();
    ASSIGN_OR_RETURN(const std::vector<Comparison> steps,
                     CompareTraining(compute, world_, *collective));
    for (const Comparison& comparison : steps) Tell(comparison);
    if (const absl::Status closed = collective->Close(); !closed.ok()) {
      found_.add_warnings(closed.message().substr(0, kLongestFailure));
      Tell();
    }
    return absl::OkStatus();
  }

  absl::Status TimeLinks(at::Device device, int parity) {
    const PairRound round{.between_nodes = world_.local_size() < world_.size(), .parity = parity};
    ASSIGN_OR_RETURN(const std::optional<PairProbe> own,
                     ProbePair(world_, device, /*nccl=*/{}, round, world_.timeout_seconds()));
    if (!own) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Probe probe, own->result);
    if (own->peer < world_.rank()) return absl::OkStatus();
    found_.set_link_peer(own->peer);
    found_.set_link_bandwidth(probe.bandwidth);
    Tell();
    return absl::OkStatus();
  }

  void Tell(const Comparison& comparison) {
    *found_.add_comparisons() = comparison;
    Tell();
  }

  void Tell() {
    found_.set_rank(world_.rank());
    absl::PrintF("findings: %s\n", ToTextLine(std::exchange(found_, {})));
    std::fflush(stdout);
  }

  World& world_;
  Findings found_;  // Since the last were told.
};

}  // namespace

absl::Status RunDoctor(const DoctorRequest& request) {
  ASSIGN_OR_RETURN(const auto world, World::Join(request.workers()));
  Examination examination(*world);
  const absl::Status status = CatchExceptions([&] { return examination.Run(request.hardware()); },
                                              "Check what else is using the device.");
  if (!status.ok()) {
    examination.TellFailure(status);
    return FromExitCode(1);
  }
  World::Leave();
  return absl::OkStatus();
}

}  // namespace drover
