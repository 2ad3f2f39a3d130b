#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/process.h"

namespace drover {

// Starts a program as one MPI job, on this machine or on the nodes of a Slurm allocation. It never
// needs ssh.
class Launcher {
 public:
  enum class Method : uint8_t { kLocal, kSrun, kMpirun };

  // `name` is local, srun, mpirun or auto. In an allocation of several nodes, auto is srun if Slurm
  // has PMIx, and otherwise mpirun. Anywhere else it is local.
  static absl::StatusOr<Launcher> Choose(const std::string& name);

  // Refuses any other name, without asking Slurm.
  static absl::Status CheckName(const std::string& name);

  Method method() const { return method_; }
  const std::vector<std::string>& nodes() const { return nodes_; }
  void set_workers_per_node(int count) { workers_per_node_ = count; }
  int workers() const { return workers_per_node_ * static_cast<int>(nodes_.size()); }
  const std::string& NodeOf(int rank) const { return nodes_[rank / workers_per_node_]; }

  // "16 workers on n1,n2 through srun".
  std::string Describe() const;

  // Returns the process of srun or mpirun. It and all the ranks print to `log`. `owner` is a word
  // that tells this caller's Slurm steps from those of others in the same allocation.
  absl::StatusOr<std::unique_ptr<Process>> Start(const CommandLine& program, const Path& log,
                                                 const std::string& owner) const;

  // The nodes that Slurm has taken away, or that twice fail to start a task in `seconds`.
  std::vector<std::string> FindLostNodes(double seconds) const;

  // Leaves `node` out of later launches. Returns false, and keeps it, if it is the last.
  bool Drop(const std::string& node);

 private:
  Method method_ = Method::kLocal;
  std::vector<std::string> nodes_ = {"localhost"};
  int workers_per_node_ = 1;
};

// The command that runs one copy of `program` on `node` of this Slurm job, as a step called `name`,
// beside whatever else runs there.
CommandLine OnNode(const std::string& node, const std::string& name, const CommandLine& program);

// Kills the workers that earlier launches of `owner` left on the nodes of this Slurm job, if in
// one.
void KillWorkerSteps(const std::string& owner);

struct FailedRank {
  int rank = 0;
  std::string fate;  // In the launcher's words, such as "Killed".
};

// The rank that a launcher's output blames for ending the job, if it names one.
std::optional<FailedRank> FindFailedRank(const std::string& output);

}  // namespace drover
