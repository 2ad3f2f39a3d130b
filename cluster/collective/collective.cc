#include "cluster/collective/collective.h"

#ifdef DROVER_CUDA
#include "cluster/collective/nccl_collective.h"
#endif

namespace drover {
namespace {

class MpiCollective final : public Collective {
 public:
  explicit MpiCollective(World& world) : world_(world) {}

  absl::Status AllReduceSum(const at::Tensor& values) override {
    if (values.scalar_type() == at::kLong) {  // Two's complement adds alike, signed or not.
      return world_.Sum(std::span(static_cast<uint64_t*>(values.data_ptr()), values.numel()));
    }
    return world_.Sum(std::span(values.data_ptr<float>(), values.numel()));
  }

  absl::Status Close() override { return absl::OkStatus(); }
  std::string_view name() const override { return "MPI"; }

 private:
  World& world_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Collective>> MakeCollective(World& world, at::Device device) {
#ifdef DROVER_CUDA
  if (device.is_cuda()) return MakeNcclCollective(world, device);
#endif
  TORCH_INTERNAL_ASSERT(device.is_cpu());
  return std::make_unique<MpiCollective>(world);
}

}  // namespace drover
