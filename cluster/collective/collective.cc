#include "cluster/collective/collective.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#ifdef DROVER_CUDA
#include "cluster/collective/communicator.h"
#include "cluster/collective/nccl_collective.h"
#endif

namespace drover {
namespace {

// Runs all-reduces on a background thread. MPI makes progress only inside its own calls, so this
// thread keeps polling it while the caller computes.
class MpiCollective final : public Collective {
 public:
  explicit MpiCollective(World& world)
      : world_(world), thread_([this](const std::stop_token& stop) { Work(stop); }) {}

  bool QueueWait() override { return false; }

  absl::Status Wait() override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return pending_.empty() || !status_.ok(); });
    return status_;
  }

  absl::Status Close() override { return absl::OkStatus(); }
  std::string_view name() const override { return "MPI"; }

 private:
  void Enqueue(const at::Tensor& values) override {
    if (world_.size() == 1) {
      ++counts_->finished;
      return;
    }
    const std::scoped_lock lock(mutex_);
    pending_.push_back(values);
    changed_.notify_all();
  }

  void Fail(const absl::Status& status) override {
    const std::scoped_lock lock(mutex_);
    status_.Update(status);
  }

  void Work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (status_.ok() && changed_.wait(lock, stop, [this] { return !pending_.empty(); })) {
      const at::Tensor values = pending_.front();
      lock.unlock();
      const absl::Status summed = Sum(values, stop);
      lock.lock();
      status_.Update(summed);
      if (summed.ok()) ++counts_->finished;
      pending_.pop_front();
      changed_.notify_all();
    }
  }

  absl::Status Sum(const at::Tensor& values, const std::stop_token& stop) {
    const auto as = [&]<typename T>(T /*element*/) {
      return world_.AllReduceSum(std::span(static_cast<T*>(values.data_ptr()), values.numel()),
                                 stop);
    };
    // int64 is summed as uint64, which gives the same bits in two's complement.
    if (values.scalar_type() == at::kLong) return as(uint64_t{});
    return values.scalar_type() == at::kDouble ? as(double{}) : as(float{});
  }

  World& world_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<at::Tensor> pending_;  // The front tensor is being summed now.
  absl::Status status_;
  std::jthread thread_;  // Declared last, so that it is joined before the rest is destroyed.
};

}  // namespace

void Collective::Start(const at::Tensor& values) {
  const at::ScalarType type = values.scalar_type();
  if (type != at::kFloat && type != at::kDouble && type != at::kLong) {
    return Fail(Failure("%s cannot sum elements of type %s", name(), at::toString(type)));
  }
  if (!values.is_contiguous())
    return Fail(Failure("%s cannot sum a non-contiguous tensor", name()));
  ++counts_->started;
  Enqueue(values);
  ++counts_->queued;
}

absl::StatusOr<std::unique_ptr<Collective>> MakeCollective(
    World& world, at::Device device, [[maybe_unused]] const NcclConfig& nccl) {
#ifdef DROVER_CUDA
  if (device.is_cuda()) return MakeNcclCollective(world, device, nccl);
#endif
  TORCH_INTERNAL_ASSERT(device.is_cpu());
  return std::make_unique<MpiCollective>(world);
}

std::string CollectiveVersions() {
#ifdef DROVER_CUDA
  return World::LibraryVersion() + ", " + Communicator::LibraryVersion();
#else
  return World::LibraryVersion();
#endif
}

}  // namespace drover
