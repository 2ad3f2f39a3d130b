#include "cluster/slurm/slurm.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/host.h"

namespace drover::slurm {
namespace {

constexpr double kCommandSeconds = 90;

// scancel waits for every node, and one may be gone. The others get the signal at once.
constexpr double kKillSeconds = 3;

absl::StatusOr<std::string> Ask(const CommandLine& command,
                                std::vector<std::string> variables = {}) {
  absl::StatusOr<std::string> output = RunForOutput(command, kCommandSeconds, std::move(variables));
  if (!absl::IsNotFound(output.status())) return output;
  return BadInput("Slurm's %s is not on PATH. Run this on the cluster's login node.", command[0]);
}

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

// The names of the variables that describe this process's job.
std::vector<std::string> OwnJobVariables() {
  if (!OwnJob()) return {};
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("SLURM_") && !variable.starts_with("SLURM_CONF")) {
      names.emplace_back(variable.substr(0, variable.find('=')));
    }
  }
  return names;
}

}  // namespace

std::optional<JobRun> OwnJob() {
  if (Variable("SLURM_JOB_ID").empty()) return std::nullopt;
  return JobRun{Variable("SLURM_JOB_ID"), NumberOrZero(Variable("SLURM_RESTART_COUNT"))};
}

bool JobInfo::is_pending() const {
  return IsAmong(state, {"PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_HOLD", "RESV_DEL_HOLD"});
}

bool JobInfo::has_ended() const {
  return IsAmong(state, {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL",
                         "OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"});
}

absl::StatusOr<std::optional<JobInfo>> DescribeJob(const std::string& id) {
  const absl::StatusOr<std::string> line =
      Ask({"scontrol", "show", "job", "--oneliner", id}, {"SLURM_TIME_FORMAT=%s"});
  if (line.ok()) return ParseJobInfo(*line);
  if (absl::StrContains(line.status().message(), "Invalid job id")) return std::nullopt;
  return line.status();
}

JobInfo ParseJobInfo(std::string_view line) {
  // A key's first use counts: paths, which may hold anything, come last.
  std::map<std::string, std::string> fields;
  for (const std::string_view word : absl::StrSplit(line, absl::ByAnyChar(" \n"))) {
    fields.insert(
        std::pair<std::string, std::string>(absl::StrSplit(word, absl::MaxSplits('=', 1))));
  }
  JobInfo info{.run = {fields["JobId"], NumberOrZero(fields["Restarts"])},
               .state = fields["JobState"],
               .reason = fields["Reason"],
               .may_requeue = fields["Requeue"] == "1",
               .preempted = !IsAmong(fields["PreemptTime"], {"", "None"}),
               .nodes = fields["NodeList"]};
  if (const std::optional<int64_t> limit = ParseSeconds(fields["TimeLimit"])) {
    info.seconds_left = *limit - ParseSeconds(fields["RunTime"]).value_or(0);
  }
  int64_t submitted = 0;
  int64_t started = 0;
  if (absl::SimpleAtoi(fields["SubmitTime"], &submitted) &&
      absl::SimpleAtoi(fields["StartTime"], &started)) {
    info.queued_seconds = std::max<int64_t>(0, started - submitted);
  }
  return info;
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
  if (!has_days) numbers.insert(numbers.begin(), numbers.size() == 3 ? 1 : 2, 0);
  numbers.resize(4);
  return (86400 * numbers[0]) + (3600 * numbers[1]) + (60 * numbers[2]) + numbers[3];
}

absl::StatusOr<std::vector<std::string>> OwnNodes() {
  // Slurm does not update the variable when a node fails, but it serves while Slurm is away.
  const std::optional<JobInfo> job = DescribeJob(Variable("SLURM_JOB_ID")).value_or(std::nullopt);
  const std::string nodes =
      job && job->state == "RUNNING" ? job->nodes : Variable("SLURM_JOB_NODELIST");
  ASSIGN_OR_RETURN(const std::string names, Ask({"scontrol", "show", "hostnames", nodes}));
  return Lines(names);
}

absl::Status CheckInstalled() { return Ask({"sbatch", "--version"}).status(); }

absl::StatusOr<bool> HasPmix() {
  ASSIGN_OR_RETURN(const std::string plugins, Ask({"srun", "--mpi=list"}));
  return absl::StrContains(plugins, "pmix_v");  // Listed only if the library loads too.
}

absl::StatusOr<std::string> Submit(const Path& script, const CommandLine& flags) {
  CommandLine command = {"sbatch", "--parsable"};
  command.insert(command.end(), flags.begin(), flags.end());
  command.push_back(script);
  // The new job must not inherit the variables of the one that submits it.
  ASSIGN_OR_RETURN(const std::string output, Ask(command, OwnJobVariables()));
  for (const std::string& line : Lines(output)) {  // A site's plugin may print notices too.
    std::string id = line.substr(0, line.find(';'));
    if (NumberOrZero(id) > 0) return id;
  }
  return Failure("sbatch gave no job id: %s", output);
}

absl::Status Requeue(const std::string& id) { return Ask({"scontrol", "requeue", id}).status(); }

absl::Status Cancel(const std::string& id) { return Ask({"scancel", id}).status(); }

absl::Status KillSteps(const std::string& id, const std::vector<std::string>& names) {
  ASSIGN_OR_RETURN(const std::string steps,
                   Ask({"squeue", "--steps", "--noheader", "--jobs", id, "--format", "%i %j"}));
  for (const std::string& line : Lines(steps)) {
    const std::pair<std::string, std::string> step = absl::StrSplit(line, absl::MaxSplits(' ', 1));
    if (IsAmong(step.second, names)) {
      RunForOutput({"scancel", "--signal=KILL", step.first}, kKillSeconds).IgnoreError();
    }
  }
  return absl::OkStatus();
}

}  // namespace drover::slurm
