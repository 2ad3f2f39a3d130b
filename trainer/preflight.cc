#include "trainer/preflight.h"

#include <set>

#include "cluster/collective/probe.h"
#include "common/console.h"
#include "common/host.h"
#include "trainer/calibrate.h"
#include "trainer/checks/kernel_checks.h"
#include "trainer/kernels/attention.h"

namespace drover {
namespace {

absl::Status CheckKernels(const Compute& compute) {
  for (const KernelCheck& check : KernelChecks()) {
    const Comparison found = CompareWithReference(check, compute, /*seeds=*/2);
    if (found.error() <= found.tolerance()) continue;
    return BadInput(
        "on this GPU, %s is off by %.2g, where %.2g is allowed. Run `drover doctor`. To train "
        "without the fast kernels, set kernels=reference.",
        found.name(), found.error(), found.tolerance());
  }
  return absl::OkStatus();
}

absl::Status DescribeNetwork(World& world, Link& link, const Probe& probe,
                             std::string_view library) {
  ASSIGN_OR_RETURN(const std::vector<std::string> hosts,
                   world.Gather(probe.transport.leaves_infiniband_idle ? HostName() : ""));
  if (world.size() == 1) return absl::OkStatus();
  link.NoteOnce(absl::StrFormat("%s allreduce: %.3g GB/s, %s", library, probe.bandwidth / 1e9,
                                probe.transport.name));
  std::set<std::string> idle(hosts.begin(), hosts.end());
  idle.erase("");
  if (idle.empty()) return absl::OkStatus();
  link.NoteOnce(absl::StrFormat("warning: on %s, %s", ShortList({idle.begin(), idle.end()}),
                                kIdleInfinibandAdvice));
  return absl::OkStatus();
}

bool HasSlowAttention(const Job& job, const Compute& compute) {
  const auto is_slow = [&](const ModelConfig& model) {
    return !HasFastAttention(compute, model.hidden_size() / model.num_attention_heads());
  };
  return is_slow(job.model()) || (job.has_distill() && is_slow(job.distill().teacher_model()));
}

}  // namespace

absl::Status Preflight(World& world, Link& link, const Hardware& hardware, Collective& collective) {
  const Compute& compute = hardware.compute;
  ASSIGN_OR_RETURN(const Probe probe, ProbeCollective(world, collective, compute.device));
  if (compute.fast_gpu()) RETURN_IF_ERROR(CheckKernels(compute));
  Event event;
  Ready& ready = *event.mutable_ready();
  ready.set_peak_flops(PeakFlops(hardware));
  ready.set_hardware(hardware.description);
  ready.set_threads(hardware.threads);
  link.Send(std::move(event));

  RETURN_IF_ERROR(DescribeNetwork(world, link, probe, collective.name()));
  if (compute.fast_gpu() && HasSlowAttention(link.briefing().job(), compute)) {
    link.NoteOnce(
        "warning: flash attention needs a GPU from Ampere on, bf16 or fp16, and a head size that "
        "is a multiple of 8 up to 192, so this run uses a much slower form");
  }
  return absl::OkStatus();
}

}  // namespace drover
