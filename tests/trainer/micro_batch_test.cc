#include <c10/core/CPUAllocator.h>

#include <map>

#include "artifacts/cost_model.h"
#include "tests/trainer/tiny_model.h"
#include "trainer/micro_batch_trial.h"
#include "trainer/step_input.h"

namespace drover {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

// Replaces LibTorch's CPU allocator for its own lifetime. An allocation beyond `limit` bytes in
// total throws the same error as a GPU's allocator.
class LimitedMemory : public c10::Allocator {
 public:
  explicit LimitedMemory(size_t limit) : limit_(limit) { c10::SetCPUAllocator(this); }
  LimitedMemory(const LimitedMemory&) = delete;
  LimitedMemory& operator=(const LimitedMemory&) = delete;
  ~LimitedMemory() override { c10::SetCPUAllocator(c10::GetDefaultCPUAllocator()); }

  c10::DataPtr allocate(size_t bytes) override {
    TORCH_CHECK_WITH(OutOfMemoryError, used + bytes <= limit_, "CUDA out of memory.");
    used += bytes;
    auto* const block = new Block{c10::GetDefaultCPUAllocator()->allocate(bytes), bytes};
    const auto release = [](void* context) {
      const std::unique_ptr<Block> released(static_cast<Block*>(context));
      used -= released->bytes;
    };
    return {block->memory.get(), block, release, at::kCPU};
  }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  static inline std::atomic<size_t> used = 0;

 private:
  struct Block {
    c10::DataPtr memory;
    size_t bytes;
  };

  size_t limit_;
};

class MicroBatchTrialTest : public testing::Test {
 protected:
  MicroBatchTrialTest() {
    // Each token needs about 80 KB, so 64 examples of 32 need 160 MB.
    *job_.mutable_model() = TinyModel::Config(SHARING_ALL);
    job_.mutable_model()->set_intermediate_size(5000);
    job_.mutable_evaluation()->set_examples(0);
  }

  std::map<int, int> Try(size_t free_megabytes, int workers = 1) {
    Model model(job_.model(), hardware_.compute);
    const auto make_objective = [&] {
      return std::make_unique<Pretraining>(model, 4, std::vector(TinyModel::kVocabulary, 3.0F));
    };
    CHECK_OK(InitialiseWeights(model, {}, /*seed=*/1, {}).status());
    const LimitedMemory memory((hardware_.memory_bytes / 10) + (free_megabytes << 20));
    const auto sizes =
        TryMicroBatches(job_, hardware_, workers, model, make_objective,
                        [&](std::string note) { notes_.push_back(std::move(note)); });
    EXPECT_EQ(LimitedMemory::used, 0U);
    EXPECT_FALSE(model.parameters.gradients().any().item<bool>());
    return sizes;
  }

  Job job_ = JobFrom("phases: [{length: 8, global_batch: 20}, {length: 32, global_batch: 500}]");
  Hardware hardware_{.memory_bytes = int64_t{4} << 30, .gpu_kind = "a GPU"};
  std::vector<std::string> notes_;
};

TEST_F(MicroBatchTrialTest, KeepsAnEstimateThatFitsCappedAtTheExamplesOfOneRank) {
  EXPECT_THAT(Try(1000, /*workers=*/3), ElementsAre(Pair(8, 7), Pair(32, 64)));
  job_.mutable_evaluation()->set_examples(30);
  EXPECT_THAT(Try(1000, /*workers=*/3), ElementsAre(Pair(8, 10), Pair(32, 64)));
  EXPECT_THAT(notes_, ElementsAre());
}

TEST_F(MicroBatchTrialTest, HalvesUntilItFitsAndPacksStepsAtThatSize) {
  hardware_.micro_batches = Try(100);
  EXPECT_THAT(hardware_.micro_batches, ElementsAre(Pair(8, 20), Pair(32, 16)));
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("64 at length 32 ran out of memory, so it tries 32"),
                                  HasSubstr("tries 16")));
  EXPECT_EQ(PackForStep(job_, hardware_, 32, UnevenExamples(48), 1).size(), 3U);
}

TEST_F(MicroBatchTrialTest, RunsOnlyForAutoOnAGpuWhenNotReproducible) {
  EXPECT_TRUE(TriesMicroBatches(job_, hardware_));
  EXPECT_FALSE(TriesMicroBatches(job_, Hardware()));
  EXPECT_FALSE(TriesMicroBatches(JobFrom("micro_batch: 4"), hardware_));
  EXPECT_FALSE(TriesMicroBatches(JobFrom("reproducible: true"), hardware_));
}

std::vector<size_t> Sizes(const Job& job, int examples) {
  std::vector<size_t> sizes;
  for (const Batch& batch : PackForStep(job, {}, 40, UnevenExamples(examples), 1)) {
    sizes.push_back(batch.labels.size());
  }
  return sizes;
}

TEST(PackForStepTest, SplitsEvenlyUnlessTheRunIsReproducible) {
  Job job = JobFrom("micro_batch: 4");
  EXPECT_THAT(Sizes(job, 9), ElementsAre(3, 3, 3));
  EXPECT_THAT(Sizes(job, 0), ElementsAre());
  job.set_reproducible(true);
  EXPECT_THAT(Sizes(job, 9), ElementsAre(4, 4, 1));
  job.set_reproducible(false);
  job.mutable_model()->set_head(HEAD_CHOICE);
  EXPECT_THAT(Sizes(job, 20), ElementsAre(8, 12));
}

TEST(PackForStepTest, AReproducibleRunsCoordinatorAndGpusChooseOneSize) {
  Job job = JobFrom("{reproducible: true, device: cuda}");
  *job.mutable_model() = TinyModel::Config(SHARING_ALL);
  for (const int64_t gigabytes : {1, 80}) {
    const Hardware gpu{.compute = {.device = at::kCUDA}, .memory_bytes = gigabytes << 30};
    EXPECT_EQ(MicroBatchSize(job, gpu, 128), ChooseMicroBatch(job, {}, 128));
  }
}

}  // namespace
}  // namespace drover
