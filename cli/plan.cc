#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/flags/job_argument.h"
#include "cli/job/resolve_job.h"
#include "cli/job/worker_command.h"
#include "cli/report/estimates.h"
#include "cli/report/plan_text.h"
#include "common/console.h"
#include "common/host.h"
#include "google/protobuf/text_format.h"

namespace drover {
namespace {

template <typename Table>
std::string Names(const Table& table) {
  return absl::StrJoin(table, ", ",
                       [](std::string* out, const auto& row) { out->append(row.name); });
}

template <typename Table>
absl::StatusOr<typename Table::value_type> Lookup(const Table& table, const char* flag,
                                                  const std::string& name) {
  const auto found = std::ranges::find(table, name, &Table::value_type::name);
  if (found != table.end()) return *found;
  return BadInput("%s is '%s', but must be one of: %s", flag, name, Names(table));
}

class Plan final : public Command {
  Help help() const override {
    return {"plan", "Estimate a job's size, memory and time, here and on GPUs, before spending any",
            "  drover plan albert-xxlarge data.path=data/wiki\n"
            "  drover plan bert-large --gpu a100 --interconnect ethernet-100 --json"};
  }

  void Declare(Flags& flags) override {
    flags.Required("JOB", job_, std::string(kJobHelp) + ". Its data need not exist yet");
    flags.Optional("OVERRIDES", overrides_, kOverridesHelp);
    flags.Switch("--json", json_, "Print JSON");
    flags.Number<int64_t>("--workers", workers_, 1, 4096, "On this machine, as for `drover train`");
    flags.Switch("--no-trial", no_trial_,
                 "Leave this machine out, and so its few seconds of trial");
    flags.Optional("--gpu", gpu_, Names(kGpus));
    flags.Optional("--interconnect", interconnect_, "Gbit/s of a node: " + Names(kInterconnects));
    flags.Number<int64_t>("--gpus-per-node", cluster_.gpus_per_node, 1, 128, "Of the cluster");
    flags.Number<double>("--efficiency", cluster_.efficiency, 0.01, 1,
                         "The share of the GPU's peak to assume");
  }

  absl::Status Prefetch() const override {
    ASSIGN_OR_RETURN(JobFile file, LoadJobOrRecipe(job_, overrides_));
    return ResolveJob(file, /*data=*/nullptr, /*run=*/nullptr).status();
  }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(cluster_.gpu, Lookup(kGpus, "--gpu", gpu_));
    ASSIGN_OR_RETURN(cluster_.interconnect,
                     Lookup(kInterconnects, "--interconnect", interconnect_));
    ASSIGN_OR_RETURN(JobFile file, LoadJobOrRecipe(job_, overrides_));
    std::unique_ptr<Dataset> data;
    const DataConfig& config = file.job.data();
    if (const std::string& path = config.mix().empty() ? config.path() : config.mix(0).path();
        Exists(path)) {
      ASSIGN_OR_RETURN(data, Dataset::Open(config));
    } else {
      Say("warning: there is no data at '%s', so this assumes the model's own vocabulary and "
          "examples of full length",
          path);
    }
    RETURN_IF_ERROR(ResolveJob(file, data.get(), /*run=*/nullptr).status());
    const Job& job = file.job;
    ASSIGN_OR_RETURN(const std::vector<PlannedPhase> phases, PlanPhases(job, data.get()));

    Json plan = DescribeWork(job, phases);
    const absl::StatusOr<Json> tried = TryHere(job, phases);
    if (!tried.ok()) Say("warning: this machine is left out: %s", tried.status().message());
    plan["here"] = tried.value_or(Json());
    plan["cluster"] = EstimateOnCluster(job, phases, cluster_);
    if (!json_) {
      PrintPlan(plan);
      return absl::OkStatus();
    }
    const bool here = !plan["here"].is_null();
    const Json first = plan[here ? "here" : "cluster"]["phases"][0];
    const Json seconds =
        here ? first["seconds_per_step"] : plan["cluster"]["scaling"][0]["seconds_per_step"][0];
    plan["bytes_per_worker"] = first["bytes_per_worker"];
    plan["seconds_per_step"] = seconds;
    absl::PrintF("%s\n", Dump(plan));
    return absl::OkStatus();
  }

  // Null if this machine is left out, or lacks the job's GPUs.
  absl::StatusOr<Json> TryHere(const Job& job, const std::vector<PlannedPhase>& phases) const {
    const int usual = job.device() == DEVICE_CPU ? 1 : IsCudaBuild() ? VisibleGpus() : 0;
    if (no_trial_ || usual == 0) return Json();
    CalibrateRequest request;
    *request.mutable_job() = job;
    request.set_workers(workers_ > 0 ? static_cast<int>(workers_) : usual);
    request.set_length(std::max(3, static_cast<int>(std::lround(phases[0].mean_length))));
    request.set_examples(
        static_cast<int>(CeilDiv(job.phases(0).global_batch(), request.workers())));
    SayLine("timing two layers on this machine");
    ASSIGN_OR_RETURN(const std::string output,
                     RunForOutput(WorkerCommand("calibrate", request), 900));
    Calibration calibration;
    if (!google::protobuf::TextFormat::ParseFromString(output.substr(output.rfind('\n') + 1),
                                                       &calibration)) {
      return Failure("the trial printed: %s", output);
    }
    return EstimateHere(job, phases, request.workers(), calibration);
  }

  Path job_;
  std::vector<std::string> overrides_;
  bool json_ = false;
  bool no_trial_ = false;
  int64_t workers_ = 0;
  std::string gpu_ = "h100";
  std::string interconnect_ = "ib-400";
  PlannedCluster cluster_;
};

}  // namespace

std::unique_ptr<Command> PlanCommand() { return std::make_unique<Plan>(); }

}  // namespace drover
