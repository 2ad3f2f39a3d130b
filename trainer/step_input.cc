#include "trainer/step_input.h"

#include <sys/resource.h>

#include <algorithm>
#include <bit>

#include "artifacts/cost_model.h"
#include "common/console.h"
#include "common/host.h"
#include "common/job/heads.h"
#include "common/job/phases.h"
#include "common/ranges.h"
#include "dataloader/example_builder.h"

namespace drover {
namespace {

// A worker holds the step that it is training and the steps that it has prefetched.
constexpr int64_t kStepsHeld = 5;
constexpr int64_t kPackedTokenBytes = 16;   // Bytes per token in a Batch.
constexpr int64_t kUnpackedTokenBytes = 4;  // Bytes per token in an Example, before packing.

// Hashes an example's tokens, targets and labels, so that two runs can be shown to have trained on
// the same data.
uint64_t Digest(const Example& example) {
  uint64_t digest = Key(example.first_segment_length, example.pair_label);
  if (example.label != Label()) {
    digest = Key(digest, example.label.index, example.label.last,
                 std::bit_cast<uint32_t>(example.label.value));
  }
  for (const TokenId id : example.ids) digest = Mix64(digest ^ id);
  for (const Target& target : example.targets) digest = Key(digest, target.position, target.id);
  return digest;
}

}  // namespace

int MicroBatchSize(const Job& job, const Hardware& hardware, int length) {
  if (const auto tried = hardware.micro_batches.find(length);
      tried != hardware.micro_batches.end()) {
    return tried->second;
  }
  const DeviceMemory device{
      .gpu = hardware.compute.device.is_cuda(),
      .element_bytes = static_cast<int>(at::elementSize(hardware.compute.dtype)),
      .bytes = hardware.memory_bytes,
      .has_peers = hardware.has_peers};
  return ChooseMicroBatch(job, device, length);
}

std::vector<Batch> PackForStep(const Job& job, const Hardware& hardware, int length,
                               std::span<const Example> examples, uint64_t dropout_key) {
  const int most_sequences = SequencesPerExample(job.model().head());
  const int sequences_per_example = HasEmbeddingHead(job.model()) && !examples.empty()
                                        ? examples[0].label.text_count()
                                        : most_sequences;
  const int micro_batch = MicroBatchSize(job, hardware, length);
  // In a reproducible run the coordinator assigns whole micro-batches, which must hold the same
  // examples on any number of ranks.
  if (job.reproducible())
    return PackAll(examples, sequences_per_example * micro_batch, dropout_key);
  // A task's examples are mostly much shorter than `length`, so micro-batches are filled up to a
  // token budget instead of a number of examples.
  if (HasTaskHead(job.model()) && job.micro_batch() == 0) {
    return PackToFill(examples, int64_t{most_sequences} * micro_batch * length,
                      sequences_per_example, dropout_key);
  }
  // The all-reduce overlaps with the last micro-batch, so that one must not be a small remainder.
  return PackEvenly(examples, micro_batch, sequences_per_example, dropout_key);
}

std::vector<Batch> PackForInference(const ModelConfig& model, const Hardware& hardware,
                                    std::span<const Example> sequences) {
  Job job;
  *job.mutable_model() = model;
  // Micro-batches of examples that are one token long give the number of tokens.
  const int64_t tokens =
      int64_t{MicroBatchSize(job, hardware, 1)} * SequencesPerExample(model.head());
  return PackToFill(sequences, tokens, /*group_size=*/1, /*dropout_key=*/0);
}

absl::StatusOr<StepInput> BuildStepInput(const Job& job, const JobData& data,
                                         const Hardware& hardware, int64_t step,
                                         const Assignment& assignment) {
  const Phase& phase = PhaseOf(job, step);
  const ExampleBuilder train(*data.train, Split::kTrain, ExampleSpec::ForTraining(job, phase));
  StepInput input{.evaluate_before = assignment.evaluate_before(),
                  .evaluate = assignment.evaluate(),
                  .save = assignment.save(),
                  .save_soon = assignment.save_soon()};

  ASSIGN_OR_RETURN(std::vector<Example> examples,
                   train.Build(std::vector(assignment.train().begin(), assignment.train().end())));
  for (const Example& example : examples) {
    input.tokens += example.ids.size();
    input.examples_digest += Digest(example);
    input.pairs_split_mid_sentence += example.split_mid_sentence ? 1 : 0;
  }
  input.train = PackForStep(job, hardware, phase.length(), examples,
                            Key(RngPurpose::kDropout, job.seed(), step));

  const ExampleSpec spec = ExampleSpec::ForEvaluation(job.objective(), EvaluationLength(job));
  for (const HeldoutSet& set : assignment.heldout()) {
    const ExampleBuilder heldout(
        set.has_named_set() ? *data.named_sets[set.named_set()] : *data.train, Split::kHeldout,
        spec);
    ASSIGN_OR_RETURN(examples,
                     heldout.Build(std::vector(set.ranges().begin(), set.ranges().end())));
    (set.has_named_set() ? input.named_sets : input.heldout)
        .push_back({.batches = PackForStep(job, hardware, spec.length, examples, /*dropout_key=*/0),
                    .weight = set.weight(),
                    .examples = set.examples()});
  }
  return input;
}

absl::Status CheckStepsFit(const Job& job, int64_t resume_step, int workers, int64_t bytes) {
  // A task's examples are mostly much shorter than the phase's length, so this estimate would be
  // far too high.
  if (HasTaskHead(job.model())) return absl::OkStatus();
  int64_t last_step = 0;
  for (int i = 0; i < job.phases_size(); ++i) {
    const Phase& phase = job.phases(i);
    last_step += phase.steps();
    const auto held = std::min<int64_t>({kStepsHeld, phase.steps(), last_step - resume_step});
    const int64_t tokens = CeilDiv(phase.global_batch(), workers) * phase.length();
    const int64_t needed = tokens * ((held * kPackedTokenBytes) + kUnpackedTokenBytes);
    if (held <= 0 || needed <= bytes) continue;
    return OutOfMemory(absl::StrFormat(
        "phases.%d.global_batch is %d, so each worker would run out of memory: its examples take "
        "about %s, and it has %s. %s",
        i, phase.global_batch(), HumanBytes(needed), HumanBytes(bytes), kStepMemoryRemedy));
  }
  return absl::OkStatus();
}

int64_t HostBytesPerWorker(int local_workers) {
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  ::getrlimit(RLIMIT_AS, &limit);
  return static_cast<int64_t>(std::min<rlim_t>(limit.rlim_cur, HostMemoryBytes() / local_workers));
}

}  // namespace drover
