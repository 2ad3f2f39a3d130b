// A clock and a Slurm for the tests of supervision, with which hours pass in milliseconds.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cluster/slurm/slurm.h"
#include "common/clock.h"

namespace drover {

// A clock that starts at 0 and moves only when Sleep is called.
class FakeClock final : public MonotonicClock {
 public:
  double Now() const override { return now_; }

  // Advances the time at once, and runs the actions that have come due.
  void Sleep(double seconds) override {
    now_ += seconds;
    CHECK_LT(now_, 1e5) << "the code under test waits for ever";
    while (!actions_.empty() && actions_.begin()->first <= now_) {
      actions_.extract(actions_.begin()).mapped()();
    }
  }

  // Schedules `action` for the time `seconds`.
  void At(double seconds, std::function<void()> action) {
    actions_.emplace(seconds, std::move(action));
  }

 private:
  double now_ = 0;
  std::multimap<double, std::function<void()>> actions_;
};

// Answers Slurm's commands as Slurm 22.05 words them, for a job 7 that started at time 0. While it
// exists, the environment says that this process runs in that job, on node n1. Tests change the
// public fields to make things happen to the job.
class FakeSlurm {
 public:
  FakeSlurm(const MonotonicClock& clock, std::vector<std::string> job_nodes)
      : nodes(std::move(job_nodes)), clock_(clock) {
    ::setenv("SLURM_JOB_ID", "7", /*overwrite=*/1);
    ::setenv("SLURM_JOB_NODELIST", absl::StrJoin(nodes, ",").c_str(), /*overwrite=*/1);
    ::setenv("SLURMD_NODENAME", "n1", /*overwrite=*/1);
  }
  FakeSlurm(const FakeSlurm&) = delete;
  FakeSlurm& operator=(const FakeSlurm&) = delete;
  ~FakeSlurm() { LeaveJob(); }

  // Makes the environment that of a process outside Slurm.
  static void LeaveJob() {
    for (const char* name : {"SLURM_JOB_ID", "SLURM_JOB_NODELIST", "SLURMD_NODENAME"}) {
      ::unsetenv(name);
    }
  }

  SlurmClient client() {
    return SlurmClient([this](const CommandLine& command, double, const std::vector<std::string>&) {
      const std::scoped_lock lock(mutex_);  // The launcher probes nodes from several threads.
      commands_.push_back(absl::StrJoin(command, " "));
      return Answer(commands_.back(), command.back());
    });
  }

  // Returns the commands run so far that start with `prefix`, each with spaces between its words.
  std::vector<std::string> Commands(std::string_view prefix) const {
    std::vector<std::string> found = commands_;
    std::erase_if(found, [&](const std::string& line) { return !line.starts_with(prefix); });
    return found;
  }

  std::string state = "RUNNING";
  std::string reason = "None";
  int restarts = 0;
  int limit_seconds = 36'000;
  bool preempted = false;
  bool may_requeue = true;
  std::vector<std::string> nodes;           // The nodes that Slurm lists for the job.
  std::set<std::string> dead_nodes;         // The nodes on which srun hangs.
  std::string successor_state = "PENDING";  // The state of job 8, the id that sbatch gives.
  std::string user = "me(1)";               // The owner of both jobs.
  bool has_forgotten_job = false;           // If set, only sacct knows job 7.
  bool refuses_jobs = false;
  bool refuses_exclusions = false;  // If set, the cluster has no nodes but the job's.
  std::string health_check_output;
  bool health_check_hangs = false;  // If set, srun prints that output and never ends.
  bool controller_is_down = false;
  bool requeue_kills_scontrol = false;  // If set, `scontrol requeue` takes effect but fails.

 private:
  static std::string Duration(int seconds) {
    return absl::StrFormat("%02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
  }

  absl::StatusOr<std::string> Answer(const std::string& line, const std::string& last_word) {
    // These two commands do not need the controller.
    if (line.starts_with("scontrol show hostnames")) {
      return absl::StrReplaceAll(last_word, {{",", "\n"}});
    }
    if (line == "srun --mpi=list") return "specific pmix plugin versions available: pmix_v4";

    if (controller_is_down) return Failure("Unable to contact slurm controller (connect failure)");
    if (line == "scontrol show job --oneliner 7") {
      if (has_forgotten_job) return Failure("slurm_load_jobs error: Invalid job id specified");
      return JobLine();
    }
    if (line.starts_with("sacct")) return state;
    if (line == "scontrol requeue 7") return Requeue();
    if (line == "scontrol show job --oneliner 8") {
      return absl::StrFormat("JobId=8 UserId=%s JobState=%s", user, successor_state);
    }
    if (line.starts_with("sbatch") && refuses_jobs) return Failure("QOSMaxSubmitJobPerUserLimit");
    if (line.starts_with("sbatch") && refuses_exclusions && absl::StrContains(line, "--exclude")) {
      return Failure("Requested node configuration is not available");
    }
    if (line.starts_with("sbatch")) return "8";
    if (line.starts_with("scontrol update")) return "";
    if (absl::StrContains(line, "--job-name=drover-health-check")) {
      if (health_check_hangs) return Failure("srun did not answer: %s", health_check_output);
      return health_check_output;
    }
    if (line.starts_with("squeue --me") || line == "scontrol release 8") return "";
    if (line.starts_with("squeue --steps")) return "7.0 drover-worker-series\n7.batch batch";
    if (line.starts_with("scancel")) return "";
    CHECK(absl::StrContains(line, "--job-name=drover-probe")) << "unexpected command: " << line;
    const bool hangs = std::ranges::any_of(dead_nodes, [&](const std::string& node) {
      return absl::StrContains(line, "--nodelist=" + node + " ");
    });
    if (hangs) return Failure("srun did not answer");
    return "";
  }

  std::string JobLine() const {
    return absl::StrFormat(
        "JobId=7 JobName=run UserId=%s JobState=%s Reason=%s Dependency=(null) Requeue=%d "
        "Restarts=%d "
        "BatchFlag=1 RunTime=%s TimeLimit=%s TimeMin=N/A PreemptTime=%s ReqNodeList=(null) "
        "NodeList=%s BatchHost=n1 WorkDir=/home/user",
        user, state, reason, may_requeue, restarts, Duration(static_cast<int>(clock_.Now())),
        Duration(limit_seconds), preempted ? "1798790190" : "None", absl::StrJoin(nodes, ","));
  }

  absl::StatusOr<std::string> Requeue() {
    if (!may_requeue) return Failure("Requested operation is presently disabled for job 7");
    state = "COMPLETING";
    ++restarts;
    if (requeue_kills_scontrol) return Failure("scontrol failed: ");
    return "";
  }

  const MonotonicClock& clock_;
  std::mutex mutex_;
  std::vector<std::string> commands_;
};

}  // namespace drover
