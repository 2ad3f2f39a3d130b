// loader_speed DATA: prints how many tokens one thread turns into masked, packed batches in a
// second.
#include "absl/log/check.h"
#include "common/clock.h"
#include "dataloader/batch.h"
#include "dataloader/example_builder.h"

namespace drover {
namespace {

double TokensPerSecond(const Dataset& data, PairTask pair_task, Masking masking, int length) {
  constexpr int kStep = 256;
  ObjectiveConfig objective;
  objective.set_pair_task(pair_task);
  objective.set_masking(masking);
  objective.set_match_pair_ends(true);
  const ExampleBuilder builder(data, Split::kTrain, ExampleSpec::ForEvaluation(objective, length));
  double tokens = 0;
  const Stopwatch stopwatch;
  for (int64_t sample = 0; stopwatch.seconds() < 0.5; sample += kStep) {
    const absl::StatusOr<std::vector<Example>> examples =
        builder.BuildSamples({sample, sample + kStep});
    CHECK_OK(examples.status());
    for (const Batch& batch : PackAll(*examples, 16, sample)) {
      tokens += static_cast<double>(batch.real_rows());
    }
  }
  return tokens / stopwatch.seconds();
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  CHECK_EQ(argc, 2) << "usage: loader_speed DATA";
  const auto data = drover::Dataset::Open(drover::Path(argv[1]));
  CHECK_OK(data.status());
  for (const int length : {128, 512}) {
    absl::PrintF(
        "ALBERT's objective at length %d\t%.0f\n", length,
        drover::TokensPerSecond(**data, drover::PAIR_TASK_SOP, drover::MASKING_NGRAM, length));
    absl::PrintF(
        "BERT's objective at length %d\t%.0f\n", length,
        drover::TokensPerSecond(**data, drover::PAIR_TASK_NSP, drover::MASKING_WHOLE_WORD, length));
  }
}
