// Trains each objective for a few steps with the GPU's kernels. The results must be close to those
// of the reference kernels and, in a reproducible run, bit-identical to those of a second run.
#include "artifacts/checkpoint/checkpoint.h"
#include "tests/trainer/backends.h"
#include "tests/trainer/tensors.h"
#include "tests/trainer/test_world.h"
#include "tests/trainer/tiny_model.h"
#include "trainer/objective/distillation.h"
#include "trainer/saver.h"
#include "trainer/tasks/fine_tuning.h"
#include "trainer/trainer.h"

namespace drover {
namespace {

enum class ObjectiveKind : uint8_t { kPretraining, kDistillation, kClasses, kNumber, kSpan };
constexpr std::array kObjectiveKinds = {ObjectiveKind::kPretraining, ObjectiveKind::kDistillation,
                                        ObjectiveKind::kClasses, ObjectiveKind::kNumber,
                                        ObjectiveKind::kSpan};

// Returns the job of a tiny model that trains with the objective `kind`.
Job JobFor(ObjectiveKind kind, double attention_dropout, bool reproducible) {
  Job job = JobFrom("phases: [{steps: 9, length: 40, global_batch: 8, learning_rate: 0.001}]");
  job.set_reproducible(reproducible);
  ModelConfig& model = *job.mutable_model() = TinyModel::Config(SHARING_FFN, /*heads=*/3);
  model.set_embedding_size(16);
  model.set_initializer_range(0.1);
  model.set_attention_probs_dropout_prob(attention_dropout);
  model.set_pair_head(kind == ObjectiveKind::kPretraining);
  if (kind == ObjectiveKind::kPretraining) return job;
  job.mutable_optimizer()->set_name(OPTIMIZER_NAME_ADAMW);
  if (kind == ObjectiveKind::kDistillation) return job;
  model.set_head(kind == ObjectiveKind::kClasses  ? HEAD_CLASSES
                 : kind == ObjectiveKind::kNumber ? HEAD_NUMBER
                                                  : HEAD_SPAN);
  model.set_classifier_dropout_prob(0.1);
  for (const char* label : {"a", "b", "c"}) model.add_labels(label);
  return job;
}

// Stands in for the coordinator, and keeps the shard that a Saver reports.
class RecordingClient final : public CoordinatorClient {
 public:
  RecordingClient() { join_reply_.set_workers(1); }
  int rank() const override { return 0; }
  const JoinReply& join_reply() const override { return join_reply_; }
  absl::StatusOr<Assignment> GetAssignment(int64_t /*step*/) override { return Assignment(); }
  void Send(Event event) override { written = event.shard_written(); }
  void SetActivity(int64_t /*step*/, TimeCategory /*category*/, std::string /*activity*/) override {
  }
  void SetWritingStep(int64_t /*step*/) override {}
  void AddComputeTotals(int64_t /*tokens*/) override {}
  void AddGauge(Gauge /*gauge*/) override {}
  Heartbeat heartbeat() override { return {}; }
  ControlRequests control_requests() const override { return {}; }

  ShardWritten written;

 private:
  JoinReply join_reply_;
};

// A tiny model that trains as the only rank of its job.
class TinyRun {
 public:
  TinyRun(ObjectiveKind kind, Job job, const Compute& compute)
      : job_(std::move(job)),
        model_(job_.model(), compute),
        teacher_(job_.model(), compute, Gradients::kNone),
        objective_(MakeObjective(kind)),
        collective_(OrDie(MakeCollective(TheWorld(), compute.device))),
        trainer_(job_, model_, *objective_, TheWorld(), *collective_) {
    CHECK_OK(InitialiseWeights(model_, {}, /*seed=*/1, {}).status());
    CHECK_OK(InitialiseWeights(teacher_, {}, /*seed=*/2, {}).status());
  }
  TinyRun(const TinyRun&) = delete;
  TinyRun& operator=(const TinyRun&) = delete;
  ~TinyRun() { EXPECT_EQ(collective_->Close(), absl::OkStatus()); }

  StepReport Step(int64_t step, bool reversed = false) {
    std::vector<Example> examples = UnevenExamples(8);
    for (int i = 0; i < std::ssize(examples); ++i) {
      examples[i].label = {.index = i % 3, .last = 3, .value = 0.1F * static_cast<float>(i)};
    }
    std::vector<Batch> batches = PackAll(examples, 3, /*dropout_key=*/step);
    if (reversed) std::ranges::reverse(batches);
    // fp16's initial loss scale suits real batches. These gradients are far larger, and would
    // overflow.
    if (step == 1 && model_.compute.dtype == at::kHalf) trainer_.state().set_loss_scale(64);
    const std::vector<uint64_t> counts = TrainingCounts(*objective_, batches);
    StepReport report = OrDie(trainer_.Step(step, batches, counts, [](TimeCategory, size_t) {}));
    EXPECT_FALSE(report.skipped());
    return report;
  }

  // Saves a checkpoint of `step` in the background while the next step runs, as a real run does.
  Checkpoint SaveDuringNextStep(int64_t step) {
    const RunDir run(ScratchFolder());
    RecordingClient client;
    Saver saver(run, /*attempt=*/1, buffers(), client);
    saver.SaveInBackground(step, trainer_.state(), Stopwatch());
    Step(step + 1);
    CHECK_OK(saver.Finish());
    CheckpointManifest manifest;
    manifest.set_step(step);
    *manifest.mutable_job() = job_;
    *manifest.mutable_state() = client.written.state();
    *manifest.add_shards() = client.written.shard();
    CHECK_OK(PublishCheckpoint(run, run.partial_checkpoint(step, 1), manifest));
    return OrDie(Checkpoint::Open(run.checkpoint(step)));
  }

  void Resume(const Checkpoint& checkpoint) {
    trainer_.state() = checkpoint.manifest().state();
    CHECK_OK(LoadCheckpoint(model_, trainer_.moments(), checkpoint));
  }

  Saver::Buffers buffers() const { return SavedBuffers(model_, trainer_.moments()); }

  bool IsBitIdenticalTo(const TinyRun& other) const {
    return std::ranges::equal(buffers(), other.buffers(), &at::Tensor::equal);
  }

 private:
  std::unique_ptr<Objective> MakeObjective(ObjectiveKind kind) const {
    const std::vector unigram(TinyModel::kVocabulary, 3.0F);
    if (kind == ObjectiveKind::kPretraining)
      return std::make_unique<Pretraining>(model_, 4, unigram);
    if (kind != ObjectiveKind::kDistillation) return std::make_unique<FineTuning>(model_);
    return std::make_unique<Distillation>(model_, teacher_, DistillConfig(), 4, unigram);
  }

  Job job_;
  Model model_;
  Model teacher_;
  std::unique_ptr<Objective> objective_;
  std::unique_ptr<Collective> collective_;
  Trainer trainer_;
};

using ObjectiveTest = BackendTest;

TEST_P(ObjectiveTest, EachMatchesTheReferenceKernels) {
  const double tolerance = compute_.dtype == at::kFloat  ? 1e-4
                           : compute_.dtype == at::kHalf ? 6e-3
                                                         : 4e-2;
  for (const ObjectiveKind kind : kObjectiveKinds) {
    SCOPED_TRACE(static_cast<int>(kind));
    const Job job = JobFor(kind, /*attention_dropout=*/0, /*reproducible=*/false);
    TinyRun fast(kind, job, compute_);
    TinyRun plain(kind, job, {.reference = true});
    for (const int step : {1, 2}) {
      const double expected = plain.Step(step).loss();
      EXPECT_NEAR(fast.Step(step).loss(), expected, expected * tolerance / 4);
    }
    EXPECT_TRUE(IsClose(fast.buffers()[1].cpu(), plain.buffers()[1], tolerance));
  }
}

DROVER_TEST_GPU_BACKENDS(ObjectiveTest);

// These tests turn attention dropout on. The CPU emulator runs thread blocks and threads in a new
// random order at each launch, so a kernel that depends on their order fails them.
class ReproducibleTest : public BackendTest {
 protected:
  ReproducibleTest() { reproducible_ = true; }
};

TEST_P(ReproducibleTest, MicroBatchesInAnyOrderGiveTheSameBits) {
  for (const ObjectiveKind kind : kObjectiveKinds) {
    const Job job = JobFor(kind, /*attention_dropout=*/0.2, /*reproducible=*/true);
    TinyRun first(kind, job, compute_);
    TinyRun second(kind, job, compute_);
    for (const int step : {1, 2}) {
      EXPECT_EQ(first.Step(step).loss(), second.Step(step, /*reversed=*/true).loss());
    }
    EXPECT_TRUE(first.IsBitIdenticalTo(second)) << static_cast<int>(kind);
  }
}

TEST_P(ReproducibleTest, ARunResumesFromABackgroundSaveWithTheSameBits) {
  const Job job =
      JobFor(ObjectiveKind::kPretraining, /*attention_dropout=*/0.2, /*reproducible=*/true);
  TinyRun uninterrupted(ObjectiveKind::kPretraining, job, compute_);
  uninterrupted.Step(1);
  const Checkpoint checkpoint = uninterrupted.SaveDuringNextStep(1);

  TinyRun resumed(ObjectiveKind::kPretraining, job, compute_);
  resumed.Resume(checkpoint);
  EXPECT_FALSE(resumed.IsBitIdenticalTo(uninterrupted));
  resumed.Step(2);
  EXPECT_TRUE(resumed.IsBitIdenticalTo(uninterrupted));
}

DROVER_TEST_GPU_BACKENDS(ReproducibleTest);

}  // namespace
}  // namespace drover
