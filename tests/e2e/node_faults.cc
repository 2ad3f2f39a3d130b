// Breaks the workers of one host in ways that raise no error. Load it with LD_PRELOAD.
//
//   FAULTY_HOST     the host to break
//   HANG_IF_EXISTS  a path; while it exists, this host's sums of floats never end
//   WRONG_LOGARITHM if set, this host's logarithms are a hundredth too large
#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string_view>

namespace {

// Returns the environment variable's value on the faulty host, and null on any other host.
const char* Fault(const char* variable) {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  const char* faulty = std::getenv("FAULTY_HOST");
  return faulty != nullptr && std::string_view(faulty) == host.data() ? std::getenv(variable)
                                                                      : nullptr;
}

}  // namespace

int MPI_Iallreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request* request) {
  const char* trigger = Fault("HANG_IF_EXISTS");
  if (datatype == MPI_FLOAT && trigger != nullptr && ::access(trigger, F_OK) == 0) {
    // Nothing is ever sent to this receive, so the request never completes.
    return PMPI_Irecv(recvbuf, 1, datatype, 0, 0, MPI_COMM_SELF, request);
  }
  return PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

extern "C" float logf(float x) noexcept {
  static const auto right = reinterpret_cast<float (*)(float)>(::dlsym(RTLD_NEXT, "logf"));
  static const float factor = Fault("WRONG_LOGARITHM") != nullptr ? 1.01F : 1;
  return factor * right(x);
}
