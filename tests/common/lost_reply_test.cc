// Tests exclusive creation on a file system that, like NFS, can lose its server's reply.
#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "tests/support.h"

namespace {

bool loses_next_reply = false;

}  // namespace

// Replaces the C library's link(). After a lost reply, NFS repeats the request and gets EEXIST.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int link(const char* from, const char* to) noexcept {
  if (std::exchange(loses_next_reply, false)) ::linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
  return ::linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

namespace drover {
namespace {

TEST(LostReplyTest, TheFirstCreatorStillWinsAndTheSecondStillLoses) {
  const Path file = ScratchFolder() / "1.json";
  loses_next_reply = true;
  ASSERT_OK(CreateFileExclusively(file, "first"));
  loses_next_reply = true;
  EXPECT_TRUE(absl::IsAlreadyExists(CreateFileExclusively(file, "second")));
  EXPECT_FALSE(loses_next_reply);
  EXPECT_EQ(OrDie(ReadFile(file)), "first");
}

}  // namespace
}  // namespace drover
