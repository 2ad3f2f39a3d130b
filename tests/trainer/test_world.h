// The MPI World that the tests of one process share.
#pragma once

#include <cstdlib>

#include "cluster/collective/world.h"
#include "tests/support.h"

namespace drover {

// Initialises MPI on first use, for this process alone or for the ranks that mpirun started, and
// finalises it after the last test.
class WorldEnvironment : public testing::Environment {
 public:
  World& world() {
    const char* size = std::getenv("OMPI_COMM_WORLD_SIZE");
    if (!world_) world_ = OrDie(World::Join(size == nullptr ? 1 : std::stoi(size)));
    return *world_;
  }

  void TearDown() override {
    if (world_) World::Leave();
  }

 private:
  std::unique_ptr<World> world_;
};

inline testing::Environment* const
    kWorldEnvironment =  // NOLINT(bugprone-throwing-static-initialization)
    testing::AddGlobalTestEnvironment(new WorldEnvironment);

inline World& TheWorld() { return static_cast<WorldEnvironment*>(kWorldEnvironment)->world(); }

}  // namespace drover
