#include "trainer/step_input.h"

#include <algorithm>
#include <bit>

#include "artifacts/cost_model.h"
#include "common/job/heads.h"
#include "common/job/phases.h"
#include "dataloader/example_builder.h"

namespace drover {
namespace {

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
  const int together = SequencesPerExample(job.model().head());
  const int micro_batch = MicroBatchSize(job, hardware, length);
  // The coordinator hands out whole micro-batches, which must be the same on any number of ranks.
  if (job.reproducible()) return PackAll(examples, together * micro_batch, dropout_key);
  // A task's examples are mostly far below the length, so many more of them fit the same memory.
  if (HasTaskHead(job.model()) && job.micro_batch() == 0) {
    return PackToFill(examples, int64_t{together} * micro_batch * length, together, dropout_key);
  }
  // The last micro-batch hides the reduction, so it must not be a small remainder.
  return PackEvenly(examples, micro_batch, together, dropout_key);
}

absl::StatusOr<StepInput> BuildStepInput(const Job& job, const Dataset& data,
                                         const Hardware& hardware, int64_t step,
                                         const Assignment& assignment) {
  const Phase& phase = PhaseOf(job, step);
  const ExampleBuilder train(data, Split::kTrain, ExampleSpec::ForTraining(job, phase));
  const ExampleBuilder heldout(data, Split::kHeldout,
                               ExampleSpec::ForEvaluation(job.objective(), phase.length()));
  StepInput input{.evaluate = assignment.evaluate(),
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

  for (const HeldoutSet& set : assignment.heldout()) {
    ASSIGN_OR_RETURN(examples,
                     heldout.Build(std::vector(set.ranges().begin(), set.ranges().end())));
    input.heldout.push_back(
        {.batches = PackForStep(job, hardware, phase.length(), examples, /*dropout_key=*/0),
         .weight = set.weight(),
         .examples = set.examples()});
  }
  return input;
}

}  // namespace drover
