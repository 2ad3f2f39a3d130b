#include "trainer/kernels/span.h"

#ifdef DROVER_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace drover {

Span::Span(const char* name) {
  if (record_.isActive()) record_.before(name);
#ifdef DROVER_CUDA
  nvtxRangePushA(name);
#endif
}

Span::~Span() {
#ifdef DROVER_CUDA
  nvtxRangePop();
#endif
}

}  // namespace drover
