// Binds a worker to the cores that are closest to its GPU.
#pragma once

#include <string_view>
#include <vector>

namespace drover {

// Returns the cores that the calling thread may run on, in ascending order.
std::vector<int> AllowedCores();

// The cores that a host's workers may use, and how many workers compete for them.
struct CoreDemand {
  std::vector<int> allowed;
  int workers = 1;
  int nearby_workers = 1;  // Those whose GPUs are beside the same cores as this worker's.
};

// Returns the allowed cores that are in `nearby`, a list in the kernel's form "0-15,32-47". Returns
// none if they are too few for the nearby workers, which are then better off unbound.
std::vector<int> ChooseNearbyCores(std::string_view nearby, const CoreDemand& demand);

// Binds all threads of this process, and so their later threads, to `cores`. Does nothing if
// `cores` is empty.
void BindToCores(const std::vector<int>& cores);

}  // namespace drover
