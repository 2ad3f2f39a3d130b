#include "cluster/launch/mpirun.h"

#include <unistd.h>

#include <charconv>

#include "cluster/launch/installation.h"

namespace drover {

CommandLine MpirunCommand(int copies, const CommandLine& program) {
  // clang-format off
  CommandLine command = {
      EnvironmentPrefix() / "bin/mpirun", "-n", std::to_string(copies),
      "--host", "localhost", "--oversubscribe",
      // The default pins each rank, with all its threads, to one core.
      "--bind-to", "none",
      // Shared memory only. Otherwise Open MPI probes every network interface.
      "--mca", "pml", "ob1", "--mca", "btl", "self,sm", "--mca", "coll", "^ucc,hcoll",
      // Otherwise it insists on finding ssh, and on the other nodes of a Slurm allocation.
      "--prtemca", "plm_ssh_agent", "false", "--prtemca", "ras", "^slurm",
  };
  // clang-format on
  if (::geteuid() == 0) command.emplace_back("--allow-run-as-root");  // As in most containers.
  command.insert(command.end(), program.begin(), program.end());
  return command;
}

std::optional<int> RankBlamedByMpirun(std::string_view output) {
  constexpr std::string_view kPhrase = "process rank ";
  const size_t at = output.rfind(kPhrase);
  if (at == std::string_view::npos) return std::nullopt;
  output.remove_prefix(at + kPhrase.size());
  int rank = 0;
  if (std::from_chars(output.begin(), output.end(), rank).ec != std::errc()) return std::nullopt;
  return rank;
}

}  // namespace drover
