#pragma once

#include "cluster/collective/collective.h"
#include "trainer/kernels/device.h"
#include "trainer/link.h"

namespace drover {

// Proves, before any time is spent on the model, that the ranks reach each other and that a GPU's
// kernels give the right results. Tells the user what it found. Every rank must call it.
absl::Status Preflight(World& world, Link& link, const Hardware& hardware, Collective& collective);

}  // namespace drover
