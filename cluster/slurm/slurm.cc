#include "cluster/slurm/slurm.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/host.h"

namespace drover {
namespace {

constexpr double kCommandSeconds = 90;

// The deadline for `scancel --signal` is short because scancel waits for every node of the step,
// and one of them may be dead. The live nodes get the signal at once.
constexpr double kKillSeconds = 3;

std::vector<std::string> Lines(const std::string& text) {
  return absl::StrSplit(text, '\n', absl::SkipEmpty());
}

bool IsAmong(const std::string& word, const std::vector<std::string>& words) {
  return std::ranges::find(words, word) != words.end();
}

int NumberOrZero(std::string_view text) {
  int number = 0;
  return absl::SimpleAtoi(text, &number) ? number : 0;
}

// Returns the names of the environment variables that describe this process's Slurm job.
std::vector<std::string> OwnJobVariables() {
  if (!slurm::OwnJob()) return {};
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("SLURM_") && !variable.starts_with("SLURM_CONF")) {
      names.emplace_back(variable.substr(0, variable.find('=')));
    }
  }
  return names;
}

// Parses the output of `scontrol show job --oneliner`, with dates printed as Unix seconds.
slurm::JobInfo ParseJobInfo(std::string_view line) {
  // The first occurrence of a key wins. scontrol prints paths last and unquoted, so a later
  // "JobState=" can only be part of a path.
  std::map<std::string, std::string> fields;
  for (const std::string_view word : absl::StrSplit(line, absl::ByAnyChar(" \n"))) {
    fields.insert(
        std::pair<std::string, std::string>(absl::StrSplit(word, absl::MaxSplits('=', 1))));
  }
  slurm::JobInfo info{.run = {fields["JobId"], NumberOrZero(fields["Restarts"])},
                      .state = fields["JobState"],
                      .reason = fields["Reason"],
                      .may_requeue = fields["Requeue"] == "1",
                      .preempted = !IsAmong(fields["PreemptTime"], {"", "None"}),
                      .nodes = fields["NodeList"]};
  if (const std::optional<int64_t> limit = slurm::ParseSeconds(fields["TimeLimit"])) {
    info.seconds_left = *limit - slurm::ParseSeconds(fields["RunTime"]).value_or(0);
  }
  int64_t submitted = 0;
  int64_t started = 0;
  if (absl::SimpleAtoi(fields["SubmitTime"], &submitted) &&
      absl::SimpleAtoi(fields["StartTime"], &started)) {
    info.queued_seconds = std::max<int64_t>(0, started - submitted);
  }
  return info;
}

// This must be the only InvalidArgument that SlurmClient returns, for IsSlurmMissing to hold.
absl::Status SlurmMissing(const std::string& program) {
  return BadInput("Slurm's %s is not on PATH. Run this on the cluster's login node.", program);
}

}  // namespace

bool IsSlurmMissing(const absl::Status& status) { return absl::IsInvalidArgument(status); }

namespace slurm {

std::optional<JobRun> OwnJob() {
  if (GetEnv("SLURM_JOB_ID").empty()) return std::nullopt;
  return JobRun{GetEnv("SLURM_JOB_ID"), NumberOrZero(GetEnv("SLURM_RESTART_COUNT"))};
}

bool JobInfo::is_pending() const {
  return IsAmong(state, {"PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_HOLD", "RESV_DEL_HOLD"});
}

bool JobInfo::has_ended() const {
  return IsAmong(state, {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL",
                         "OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"});
}

std::optional<int64_t> ParseSeconds(std::string_view time) {
  std::vector<int64_t> numbers;
  for (const std::string_view part : absl::StrSplit(time, absl::ByAnyChar("-:"))) {
    if (part.empty() || part.size() > 6 || !std::ranges::all_of(part, absl::ascii_isdigit)) {
      return std::nullopt;
    }
    numbers.push_back(NumberOrZero(part));
  }
  const size_t dash = time.rfind('-');
  const bool has_days = dash != std::string_view::npos;
  if (numbers.size() > (has_days ? 4 : 3) || (has_days && dash != time.find_first_of("-:"))) {
    return std::nullopt;
  }
  // Pads the numbers to {days, hours, minutes, seconds}.
  if (!has_days) numbers.insert(numbers.begin(), numbers.size() == 3 ? 1 : 2, 0);
  numbers.resize(4);
  return (86400 * numbers[0]) + (3600 * numbers[1]) + (60 * numbers[2]) + numbers[3];
}

// The node and task counts are spelled out because srun's defaults describe the whole allocation,
// which may since have lost nodes. --overlap keeps a step that is still dying from holding up the
// new one. With --whole and no binding, the tasks see all of the job's cores and GPUs on their
// node, and divide them among themselves.
CommandLine Srun(const std::vector<std::string>& nodes, int tasks_per_node) {
  return {"srun",
          "--overlap",
          "--whole",
          "--cpu-bind=none",
          "--export=ALL",
          "--input=none",
          "--nodelist=" + absl::StrJoin(nodes, ","),
          absl::StrCat("--nodes=", nodes.size()),
          absl::StrCat("--ntasks=", nodes.size() * tasks_per_node),
          absl::StrCat("--ntasks-per-node=", tasks_per_node)};
}

CommandLine SrunOnNode(const std::string& node, const std::string& name,
                       const CommandLine& program) {
  CommandLine command = Srun({node}, 1);
  command.insert(command.end(), {"--mpi=none", "--job-name=" + name});
  command.insert(command.end(), program.begin(), program.end());
  return command;
}

}  // namespace slurm

absl::StatusOr<std::string> SlurmClient::Run(const CommandLine& command,
                                             std::vector<std::string> variables) const {
  absl::StatusOr<std::string> output = run_(command, kCommandSeconds, std::move(variables));
  if (absl::IsNotFound(output.status())) return SlurmMissing(command[0]);
  return output;
}

absl::StatusOr<std::optional<slurm::JobInfo>> SlurmClient::DescribeJob(
    const std::string& id) const {
  const absl::StatusOr<std::string> line =
      Run({"scontrol", "show", "job", "--oneliner", id}, {"SLURM_TIME_FORMAT=%s"});
  if (line.ok()) return ParseJobInfo(*line);
  if (absl::StrContains(line.status().message(), "Invalid job id")) return std::nullopt;
  return line.status();
}

absl::StatusOr<std::vector<std::string>> SlurmClient::OwnNodes() const {
  // SLURM_JOB_NODELIST still names the nodes that have failed, so it is only the fallback for when
  // the controller cannot be reached.
  const std::optional<slurm::JobInfo> job =
      DescribeJob(GetEnv("SLURM_JOB_ID")).value_or(std::nullopt);
  const std::string nodes =
      job && job->state == "RUNNING" ? job->nodes : GetEnv("SLURM_JOB_NODELIST");
  ASSIGN_OR_RETURN(const std::string names, Run({"scontrol", "show", "hostnames", nodes}));
  return Lines(names);
}

absl::Status SlurmClient::CheckInstalled() const { return Run({"sbatch", "--version"}).status(); }

absl::StatusOr<bool> SlurmClient::HasPmix() const {
  ASSIGN_OR_RETURN(const std::string plugins, Run({"srun", "--mpi=list"}));
  // srun lists a versioned plugin, such as pmix_v5, only if the PMIx library loads too.
  return absl::StrContains(plugins, "pmix_v");
}

bool SlurmClient::ProbeNode(const std::string& node, double seconds) const {
  return run_(slurm::SrunOnNode(node, "drover-probe", {"true"}), seconds, {}).ok();
}

absl::StatusOr<std::string> SlurmClient::Submit(const Path& script,
                                                const CommandLine& flags) const {
  CommandLine command = {"sbatch", "--parsable"};
  command.insert(command.end(), flags.begin(), flags.end());
  command.push_back(script);
  // The new job must not inherit the SLURM_ variables of the job that submits it, so they are
  // unset.
  ASSIGN_OR_RETURN(const std::string output, Run(command, OwnJobVariables()));
  // sbatch prints "ID" or "ID;CLUSTER", and a site's plugin may print notices around that line.
  for (const std::string& line : Lines(output)) {
    std::string id = line.substr(0, line.find(';'));
    if (NumberOrZero(id) > 0) return id;
  }
  return Failure("sbatch gave no job id: %s", output);
}

absl::Status SlurmClient::Requeue(const std::string& id) const {
  return Run({"scontrol", "requeue", id}).status();
}

absl::Status SlurmClient::Cancel(const std::string& id) const {
  return Run({"scancel", id}).status();
}

absl::Status SlurmClient::KillSteps(const std::string& id, const std::string& name) const {
  ASSIGN_OR_RETURN(const std::string steps,
                   Run({"squeue", "--steps", "--noheader", "--jobs", id, "--format", "%i %j"}));
  for (const std::string& line : Lines(steps)) {
    const std::pair<std::string, std::string> step = absl::StrSplit(line, absl::MaxSplits(' ', 1));
    if (step.second == name) {
      run_({"scancel", "--signal=KILL", step.first}, kKillSeconds, {}).IgnoreError();
    }
  }
  return absl::OkStatus();
}

}  // namespace drover
