#include "trainer/trace.h"

#include <torch/csrc/autograd/profiler_kineto.h>

namespace drover {

absl::Status Trace(at::Device device, const Path& path, const std::function<void()>& work) {
  namespace profiler = torch::autograd::profiler;
  using torch::profiler::impl::ActivityType;
  const torch::profiler::impl::ProfilerConfig config(torch::profiler::impl::ProfilerState::KINETO,
                                                     /*report_input_shapes=*/true);
  std::set<ActivityType> activities = {ActivityType::CPU};
  if (device.is_cuda()) activities.insert(ActivityType::CUDA);
  profiler::prepareProfiler(config, activities);
  profiler::enableProfiler(config, activities);
  work();
  RemoveRecursively(path).IgnoreError();
  profiler::disableProfiler()->save(path);
  return Exists(path) ? absl::OkStatus() : Failure("could not write %s", path.string());
}

}  // namespace drover
