// Breaks the workers of one host in ways that raise no error. Load it with LD_PRELOAD.
//
//   FAULTY_HOST     the host to break
//   HANG_IF_EXISTS  a path; while it exists, this host's sums of floats never end
//   FLIP_IF_EXISTS  a path; the worker that deletes it gets one wrong bit in an exact gradient
//   WRONG_LOGARITHM if set, this host's logarithms are a hundredth too large
#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string_view>

namespace {

// Smaller all-reduces carry counts and losses.
constexpr int kMinGradientElements = 1024;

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
  const int started = PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
  const char* flip = Fault("FLIP_IF_EXISTS");
  const bool is_gradient = datatype == MPI_UINT64_T && count >= kMinGradientElements;
  if (!is_gradient || flip == nullptr || ::unlink(flip) != 0) return started;
  const int ended = PMPI_Wait(request, MPI_STATUS_IGNORE);
  static_cast<unsigned char*>(recvbuf)[3] ^= 0x10U;
  return ended;
}

extern "C" float logf(float x) noexcept {
  static const auto right = reinterpret_cast<float (*)(float)>(::dlsym(RTLD_NEXT, "logf"));
  static const float factor = Fault("WRONG_LOGARITHM") != nullptr ? 1.01F : 1;
  return factor * right(x);
}
