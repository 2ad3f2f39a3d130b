#include "cluster/launch/launcher.h"

#include <unistd.h>

#include <algorithm>
#include <future>
#include <regex>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cluster/launch/installation.h"
#include "cluster/launch/loopback.h"
#include "cluster/slurm/slurm.h"
#include "common/host.h"

namespace drover {
namespace {

using absl::StrCat;

constexpr size_t kProbesAtOnce = 32;

std::string StepName(const std::string& owner) { return "drover-worker-" + owner; }

// The job's own settings describe the whole allocation, which may since have lost nodes. --overlap
// keeps a step that is still dying from holding the new one up. Tasks see all of the job's cores
// and GPUs on their node, and divide them among themselves.
CommandLine Srun(const std::vector<std::string>& nodes, int tasks_per_node) {
  return {"srun",
          "--overlap",
          "--whole",
          "--cpu-bind=none",
          "--export=ALL",
          "--input=none",
          "--nodelist=" + absl::StrJoin(nodes, ","),
          StrCat("--nodes=", nodes.size()),
          StrCat("--ntasks=", nodes.size() * tasks_per_node),
          StrCat("--ntasks-per-node=", tasks_per_node)};
}

CommandLine Mpirun(const std::vector<std::string>& nodes, int per_node) {
  const std::string slots = StrCat(":", per_node);
  // clang-format off
  CommandLine command = {
      MpiPrefix() / "bin/mpirun", "-n", StrCat(nodes.size() * per_node),
      "--host", absl::StrJoin(nodes, slots + ",") + slots, "--oversubscribe",
      // The default pins each rank, with all its threads, to one core.
      "--bind-to", "none",
  };
  // clang-format on
  if (::geteuid() == 0) command.emplace_back("--allow-run-as-root");  // As in most containers.
  return command;
}

void Append(CommandLine& command, const CommandLine& more) {
  command.insert(command.end(), more.begin(), more.end());
}

// Those that do not start a task in `seconds`.
std::vector<std::string> SilentNodes(const std::vector<std::string>& nodes, double seconds) {
  std::vector<std::string> silent;
  for (size_t first = 0; first < nodes.size(); first += kProbesAtOnce) {
    std::vector<std::future<bool>> answers;
    for (size_t i = first; i < std::min(first + kProbesAtOnce, nodes.size()); ++i) {
      const CommandLine probe = OnNode(nodes[i], "drover-probe", {"true"});
      answers.push_back(
          std::async(std::launch::async, [=] { return RunForOutput(probe, seconds).ok(); }));
    }
    for (size_t i = 0; i < answers.size(); ++i) {
      if (!answers[i].get()) silent.push_back(nodes[first + i]);
    }
  }
  return silent;
}

}  // namespace

absl::Status Launcher::CheckName(const std::string& name) {
  if (name == "auto" || name == "local" || name == "srun" || name == "mpirun") {
    return absl::OkStatus();
  }
  return BadInput("--launcher is '%s', but must be auto, local, srun or mpirun", name);
}

absl::StatusOr<Launcher> Launcher::Choose(const std::string& name) {
  RETURN_IF_ERROR(CheckName(name));
  Launcher launcher;
  const std::string allocation = slurm::OwnJob() ? Variable("SLURM_JOB_NODELIST") : "";
  const bool one_node = allocation.find_first_of(",[") == std::string::npos;
  if (name == "local" || (name == "auto" && one_node)) return launcher;
  if (allocation.empty()) {
    if (name == "mpirun") return launcher;
    return BadInput("--launcher srun needs a Slurm allocation. Use `drover submit`, or salloc.");
  }
  ASSIGN_OR_RETURN(launcher.nodes_, SlurmClient().OwnNodes());
  ASSIGN_OR_RETURN(const bool has_pmix, SlurmClient().HasPmix());
  if (name == "srun" && !has_pmix) {
    return BadInput("--launcher is srun, but `srun --mpi=list` shows no PMIx. Use mpirun.");
  }
  launcher.method_ = name != "mpirun" && has_pmix ? Method::kSrun : Method::kMpirun;
  return launcher;
}

std::string Launcher::Describe() const {
  constexpr size_t kNodesShown = 8;
  std::string where = method_ == Method::kLocal ? HostName() : absl::StrJoin(nodes_, ",");
  if (nodes_.size() > kNodesShown) where = StrCat(nodes_.size(), " nodes");
  return absl::StrFormat("%d worker%s on %s through %s", workers(), workers() == 1 ? "" : "s",
                         where, method_ == Method::kSrun ? "srun" : "mpirun");
}

absl::StatusOr<std::unique_ptr<Process>> Launcher::Start(const CommandLine& program,
                                                         const Path& log,
                                                         const std::string& owner) const {
  // Otherwise mpirun insists on finding ssh. As variables, settings suit both Open MPI 4 and 5.
  ProcessOptions options{
      .log = log, .variables = {"PRTE_MCA_plm_ssh_agent=false", "OMPI_MCA_plm_rsh_agent=false"}};
  CommandLine command = (method_ == Method::kSrun ? Srun : Mpirun)(nodes_, workers_per_node_);
  switch (method_) {
    case Method::kSrun:
      Append(command, {"--mpi=pmix", "--kill-on-bad-exit=1", "--distribution=block",
                       "--job-name=" + StepName(owner)});
      break;
    case Method::kMpirun:
      // It reads the allocation from these, and starts a daemon on each node through srun.
      Append(options.variables,
             {"SLURM_NODELIST=" + absl::StrJoin(nodes_, ","),
              absl::StrFormat("SLURM_TASKS_PER_NODE=%d(x%d)", workers_per_node_, nodes_.size()),
              "SLURM_OVERLAP=1", "SLURM_WHOLE=1"});
      for (const char* name : {"PRTE_MCA_plm_slurm_args", "OMPI_MCA_plm_slurm_args"}) {
        options.variables.push_back(
            StrCat(name, "=--job-name=", StepName(owner), " ", Variable(name)));
      }
      break;
    case Method::kLocal: {
      // Shared memory only, which Open MPI 4 and 5 both know as vader, or it probes every network
      // interface. It must not find the other nodes of an allocation either.
      Append(command,
             {"--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "coll", "^ucc,hcoll"});
      Append(options.variables, {"PRTE_MCA_ras=^slurm", "OMPI_MCA_ras=^slurm"});
      ASSIGN_OR_RETURN(const std::vector<std::string> loopback_only, LoopbackOnlyVariables());
      Append(options.variables, loopback_only);
      break;
    }
  }
  Append(command, program);
  return Process::Start(std::move(command), options);
}

std::vector<std::string> Launcher::FindLostNodes(double seconds) const {
  if (nodes_.size() == 1) return {};
  std::vector<std::string> lost = SilentNodes(SilentNodes(nodes_, seconds), seconds);
  if (lost.size() == nodes_.size()) lost.clear();  // Then it is Slurm's controller that is away.
  return lost;
}

bool Launcher::Drop(const std::string& node) {
  return nodes_.size() > 1 && std::erase(nodes_, node) > 0;
}

CommandLine OnNode(const std::string& node, const std::string& name, const CommandLine& program) {
  CommandLine command = Srun({node}, 1);
  Append(command, {"--mpi=none", "--job-name=" + name});
  Append(command, program);
  return command;
}

void KillWorkerSteps(const std::string& owner) {
  if (const std::optional<slurm::JobRun> job = slurm::OwnJob()) {
    SlurmClient().KillSteps(job->id, StepName(owner)).IgnoreError();
  }
}

std::optional<FailedRank> FindFailedRank(const std::string& output) {
  // mpirun's words, then srun's. 14 is how Open MPI ends a rank whose peer has gone.
  const std::regex report(
      R"(process rank (\d{1,6}) with PID [^(]{1,300}\(([^)]{1,40})\)|)"
      R"(: tasks? (\d{1,6})[-,\d]{0,200}: (?!Exited with exit code 14\b)(.{1,80}))");
  std::smatch match;
  if (!std::regex_search(output, match, report)) return std::nullopt;
  const int group = match[1].matched ? 1 : 3;
  return FailedRank{.rank = std::stoi(match[group]), .fate = match[group + 1]};
}

}  // namespace drover
