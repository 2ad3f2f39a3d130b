#include "common/process.h"

#include <unistd.h>

#include <array>

#include "tests/support.h"

namespace drover {
namespace {

TEST(ProcessPipeTest, OutputGoesIntoThePipeAndErrorsIntoTheLog) {
  const Path log = ScratchFolder() / "log";
  // The output is larger than a pipe's buffer, so the child ends only if the pipe is read.
  const auto child =
      OrDie(Process::Start({"sh", "-c", "head -c 1000000 /dev/zero; echo problem >&2; exit 3"},
                           {.log = log, .pipe_output = true}));
  const int output = child->TakeOutputPipe();
  std::array<char, 4096> buffer{};
  ssize_t total = 0;
  for (ssize_t count = 0; (count = ::read(output, buffer.data(), buffer.size())) > 0;)
    total += count;
  ::close(output);

  EXPECT_EQ(total, 1'000'000);
  EXPECT_EQ(child->Wait(60), 3);
  EXPECT_EQ(OrDie(ReadFile(log)), "problem\n");
}

}  // namespace
}  // namespace drover
