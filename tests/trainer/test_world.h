#pragma once

#include <cstdlib>

#include "cluster/collective/world.h"
#include "tests/support.h"

namespace drover {

// This process alone, or the ranks that mpirun started. It is left when all tests have run.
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
