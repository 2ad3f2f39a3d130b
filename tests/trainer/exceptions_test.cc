#include "trainer/exceptions.h"

#include <ATen/ops/empty.h>

#include <stdexcept>

#include "tests/support.h"

namespace drover {
namespace {

// Returns the status that CatchExceptions gives for the exception that `fail` throws.
template <typename Function>
absl::Status Caught(const Function& fail) {
  return CatchExceptions(
      [&] {
        fail();
        return absl::OkStatus();
      },
      "Ask for less.");
}

absl::Status CaughtTorchError(const char* message) {
  return Caught([&] { throw c10::Error(message); });
}

TEST(CatchExceptionsTest, TheCudaAllocatorsErrorIsOutOfMemoryWhateverItSays) {
  const absl::Status status = Caught([] { TORCH_CHECK_WITH(OutOfMemoryError, false, "full"); });
  EXPECT_TRUE(IsOutOfMemory(status));
  EXPECT_THAT(status, IsRefusal("out of memory. Ask for less.\nfull"));
}

TEST(CatchExceptionsTest, AFailedHostAllocationIsOutOfMemory) {
  EXPECT_TRUE(IsOutOfMemory(Caught([] { throw std::bad_alloc(); })));
  // The sanitizers abort on an impossible allocation instead of failing it.
#if !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)
  EXPECT_TRUE(IsOutOfMemory(Caught([] { at::empty({int64_t{1} << 60}, at::kByte); })));
#endif
}

TEST(CatchExceptionsTest, TheAllocationErrorsOfCudaAndCublasAreOutOfMemory) {
  for (const char* message :
       {"CUDA error: out of memory\nCUDA kernel errors might be asynchronously reported",
        "CUDA driver error: out of memory",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"}) {
    EXPECT_TRUE(IsOutOfMemory(CaughtTorchError(message))) << message;
  }
}

TEST(CatchExceptionsTest, OtherErrorsThatMentionMemoryAreFailuresWorthRetrying) {
  for (const char* message :
       {"The tensor has a non-zero number of elements, but its data is not allocated yet.",
        "Trying to free a pointer not allocated here", "the index is out of memory bounds",
        "CUDA error: an illegal memory access was encountered"}) {
    EXPECT_EQ(CaughtTorchError(message), Failure("%s", message));
  }
  EXPECT_TRUE(IsFailure(Caught([] { throw std::runtime_error("could not allocate a port"); })));
}

}  // namespace
}  // namespace drover
