#include "cluster/collective/world.h"

#include <mpi.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "absl/log/check.h"
#include "cluster/collective/deadline.h"
#include "common/host.h"
#include "common/route.h"

namespace drover {
namespace {

// Large all-reduces are split into chunks, because MPI's counts are ints and MPI allocates a
// temporary buffer as large as each message.
constexpr size_t kChunkElements = 1 << 20;

absl::Status Check(int code, std::string_view what) {
  if (code == MPI_SUCCESS) return absl::OkStatus();
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return Failure("%s failed: %s", what, text.data());
}

// Calls `start` to begin a non-blocking MPI collective, and polls it until it finishes or times
// out. MPI's blocking collectives take no timeout.
template <typename Function>
absl::Status RunWithDeadline(std::string_view what, double timeout_seconds, const Function& start,
                             const std::stop_token& stop = {}) {
  MPI_Request request = MPI_REQUEST_NULL;
  RETURN_IF_ERROR(Check(start(&request), what));
  return PollUntil(what, timeout_seconds, [&]() -> absl::StatusOr<bool> {
    if (stop.stop_requested()) return Failure("%s was abandoned", what);
    int done = 0;
    RETURN_IF_ERROR(Check(MPI_Test(&request, &done, MPI_STATUS_IGNORE), what));
    return done != 0;
  });
}

// RDMA needs locked memory, and a Slurm job inherits the low soft limit of the login node.
void RaiseLockedMemoryLimit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_MEMLOCK, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_MEMLOCK, &limit);
}

// Left to itself, Open MPI also uses bridges such as docker0, which have one address on all nodes.
void ChooseTcpInterface() {
  const std::string host = GetEnv(kRouteHostVariable);
  if (host.empty() || !GetEnv("OMPI_MCA_btl_tcp_if_exclude").empty()) return;
  if (const std::optional<std::string> interface = InterfaceTowards(host)) {
    ::setenv("OMPI_MCA_btl_tcp_if_include", interface->c_str(), /*overwrite=*/0);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<World>> World::Join(int expected_size) {
  RaiseLockedMemoryLimit();
  ChooseTcpInterface();
  int level = 0;
  RETURN_IF_ERROR(
      Check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level), "starting MPI"));
  if (level < MPI_THREAD_SERIALIZED) {
    return BadInput("this MPI does not allow threads. Unset OMPI_MPI_THREAD_LEVEL.");
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);

  auto world = std::make_unique<World>();
  world->handle_ = MPI_Comm_c2f(MPI_COMM_WORLD);
  MPI_Comm_rank(MPI_COMM_WORLD, &world->rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &world->size_);
  if (world->size_ != expected_size) {
    return BadInput(
        "the job has %d workers, but MPI started this one as rank %d of %d. Start "
        "workers through `drover train`, with a launcher that speaks PMIx.",
        expected_size, world->rank_, world->size_);
  }
  RETURN_IF_ERROR(world->FindLocalRanks());
  return world;
}

absl::StatusOr<std::unique_ptr<World>> World::Split(int group) {
  MPI_Comm part = MPI_COMM_NULL;
  RETURN_IF_ERROR(
      Check(MPI_Comm_split(MPI_Comm_f2c(handle_), group, rank_, &part), "an MPI split"));
  auto world = std::make_unique<World>(*this);
  world->handle_ = MPI_Comm_c2f(part);
  MPI_Comm_rank(part, &world->rank_);
  MPI_Comm_size(part, &world->size_);
  RETURN_IF_ERROR(world->FindLocalRanks());
  return world;
}

absl::Status World::FindLocalRanks() {
  ASSIGN_OR_RETURN(const std::vector<std::string> hosts, AllGather(HostName()));
  const auto own = hosts.begin() + rank_;
  local_rank_ = static_cast<int>(std::count(hosts.begin(), own, *own));
  local_size_ = static_cast<int>(std::ranges::count(hosts, *own));
  return absl::OkStatus();
}

std::string World::LibraryVersion() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return {text.data(), std::strcspn(text.data(), ",\n")};
}

void World::Leave() { MPI_Finalize(); }

template <typename T>
absl::Status World::AllReduceSum(std::span<T> values, const std::stop_token& stop) {
  MPI_Datatype type = std::is_same_v<T, float>    ? MPI_FLOAT
                      : std::is_same_v<T, double> ? MPI_DOUBLE
                                                  : MPI_UINT64_T;
  while (size_ > 1 && !values.empty()) {
    const size_t count = std::min(kChunkElements, values.size());
    RETURN_IF_ERROR(RunWithDeadline(
        "an MPI all-reduce", timeout_seconds_,
        [&](MPI_Request* request) {
          return MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(count), type, MPI_SUM,
                                MPI_Comm_f2c(handle_), request);
        },
        stop));
    values = values.subspan(count);
  }
  return absl::OkStatus();
}

template absl::Status World::AllReduceSum(std::span<float>, const std::stop_token&);
template absl::Status World::AllReduceSum(std::span<double>, const std::stop_token&);
template absl::Status World::AllReduceSum(std::span<uint64_t>, const std::stop_token&);

absl::Status World::Barrier() {
  return RunWithDeadline("an MPI barrier", timeout_seconds_, [&](MPI_Request* request) {
    return MPI_Ibarrier(MPI_Comm_f2c(handle_), request);
  });
}

absl::StatusOr<std::vector<std::string>> World::AllGather(std::string_view text) {
  struct Slot {
    size_t size;
    std::array<char, 256> bytes;
  };
  std::vector<Slot> slots(size_);
  CHECK_LE(text.size(), slots[rank_].bytes.size());
  slots[rank_].size = text.copy(slots[rank_].bytes.data(), text.size());
  RETURN_IF_ERROR(RunWithDeadline("an MPI allgather", timeout_seconds_, [&](MPI_Request* request) {
    return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, slots.data(), sizeof(Slot), MPI_BYTE,
                          MPI_Comm_f2c(handle_), request);
  }));
  std::vector<std::string> texts;
  texts.reserve(slots.size());
  for (const Slot& slot : slots) texts.emplace_back(slot.bytes.data(), slot.size);
  return texts;
}

}  // namespace drover
