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

TEST(ShellLineTest, ReadsItsInputOutlivesSigtermAndReportsItsLastLine) {
  EXPECT_EQ(RunShellLine("kill $$; cat; exit 3", "one\ntwo\n", 60).message(), "exit code 3: two");
  ASSERT_OK(RunShellLine("true", std::string(1 << 20, 'x'), 60));
}

TEST(ShellLineTest, IsKilledAtItsDeadlineWithWhatItStarted) {
  // The shell and its child inherit the pipe, which ends only once both are gone.
  std::array<int, 2> pipe{};
  ASSERT_EQ(::pipe(pipe.data()), 0);
  EXPECT_EQ(RunShellLine("sleep 600 & wait", "", 0.3).message(), "it did not end in 0.3 seconds");
  ::close(pipe[1]);
  char byte = 0;
  EXPECT_EQ(::read(pipe[0], &byte, 1), 0);
  ::close(pipe[0]);
}

}  // namespace
}  // namespace drover
