#include "device/trace_range.h"

#ifdef DROVER_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace drover {

TraceRange::TraceRange(const char* name) {
  if (record_.isActive()) record_.before(name);
#ifdef DROVER_CUDA
  nvtxRangePushA(name);
#endif
}

TraceRange::~TraceRange() {
#ifdef DROVER_CUDA
  nvtxRangePop();
#endif
}

}  // namespace drover
