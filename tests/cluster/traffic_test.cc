#include "cluster/collective/traffic.h"

#include "tests/support.h"

namespace drover {
namespace {

constexpr int64_t kBytes = 64'000'000;

// Fakes the /proc and /sys counters of a node that has Ethernet and one RDMA card. InfiniBand,
// RoCE and EFA cards all appear under /sys/class/infiniband.
class TrafficTest : public testing::Test {
 protected:
  Traffic Snapshot(int64_t ethernet, int64_t ip_over_ib, int64_t card, const char* state) const {
    const Path port = root_ / "sys/class/infiniband/mlx5_0/ports/1";
    Write(port / "counters/port_xmit_data", absl::StrFormat("%d\n", card / 4));
    Write(port / "state", state);
    Write(root_ / "proc/net/dev",
          absl::StrFormat("Inter-|   Receive  |  Transmit\n"
                          " face |bytes packets errs drop fifo frame compressed multicast|bytes\n"
                          "    lo: 5 0 0 0 0 0 0 0 %d 0\n  eth0:7 0 0 0 0 0 0 0 %d 0\n"
                          "   ib0: 9 0 0 0 0 0 0 0 %d 0\n",
                          ethernet + card, ethernet, ip_over_ib));
    return ReadTraffic(root_);
  }

  Transport After(int64_t ethernet, int64_t ip_over_ib, int64_t card,
                  const char* state = "4: ACTIVE\n") const {
    const Traffic before = Snapshot(kBytes, kBytes, kBytes, state);
    return IdentifyTransport(
        before, Snapshot(kBytes + ethernet, kBytes + ip_over_ib, kBytes + card, state), kBytes);
  }

  static void Write(const Path& path, const std::string& text) {
    ASSERT_OK(MakeFolders(path.parent_path()));
    ASSERT_OK(WriteFileWithoutSync(path, text));
  }

  const Path root_ = ScratchFolder();
};

TEST_F(TrafficTest, RecognisesRdma) {
  EXPECT_EQ(After(9000, 0, kBytes).name, "RDMA on mlx5_0");
  EXPECT_FALSE(After(9000, 0, kBytes).leaves_fabric_idle);
}

TEST_F(TrafficTest, ReportsTcpDespiteAnActiveRdmaPort) {
  EXPECT_EQ(After(kBytes, 0, 0).name, "TCP on eth0");
  EXPECT_TRUE(After(kBytes, 0, 0).leaves_fabric_idle);
  EXPECT_EQ(After(0, kBytes, kBytes).name, "TCP on ib0");
  EXPECT_TRUE(After(0, kBytes, kBytes).leaves_fabric_idle);
  EXPECT_FALSE(After(kBytes, 0, 0, "1: DOWN\n").leaves_fabric_idle);
}

TEST_F(TrafficTest, ReportsTcpDespiteASlingshotCard) {
  Write(root_ / "sys/class/cxi/cxi0/dev", "235:0\n");
  EXPECT_TRUE(After(kBytes, 0, 0, "1: DOWN\n").leaves_fabric_idle);
  EXPECT_FALSE(After(9000, 0, 0, "1: DOWN\n").leaves_fabric_idle);
}

TEST_F(TrafficTest, DoesNotGuessWhenNoCounterMoves) {
  EXPECT_THAT(After(9000, 0, 0).name, testing::HasSubstr("does not count"));
}

}  // namespace
}  // namespace drover
