// print_examples JOB: prints the training examples of all the job file's steps, for another
// trainer.
//
// The output is of int32 values. Each example is its phase's length in token ids and then as many
// labels. Padding has the id -1, and a token that is not predicted has the label -100.
#include <cstdio>

#include "absl/log/check.h"
#include "common/job/job_file.h"
#include "common/job/phases.h"
#include "dataloader/example_builder.h"
#include "dataloader/job_data.h"
#include "dataloader/training_order.h"

namespace drover {
namespace {

absl::Status PrintExamples(const Path& path) {
  ASSIGN_OR_RETURN(const JobFile file, LoadJob(path, {}));
  const Job& job = file.job;
  ASSIGN_OR_RETURN(const JobData data, JobData::Open(job));
  TrainingOrder order(job, data.train->info(Split::kTrain));
  for (int64_t step = 1; step <= TotalSteps(job); ++step) {
    const Phase& phase = PhaseOf(job, step);
    const ExampleBuilder builder(*data.train, Split::kTrain, ExampleSpec::ForTraining(job, phase));
    ASSIGN_OR_RETURN(const std::vector<Example> examples,
                     builder.Build(order.Slice(step, SamplesOfStep(job, step))));
    for (const Example& example : examples) {
      std::vector<int32_t> row = example.ids;
      row.resize(phase.length(), -1);
      row.resize(2 * row.size(), -100);
      for (const auto& [position, id] : example.targets) row[phase.length() + position] = id;
      CHECK_EQ(std::fwrite(row.data(), sizeof(int32_t), row.size(), stdout), row.size());
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  CHECK_EQ(argc, 2) << "usage: print_examples JOB";
  CHECK_OK(drover::PrintExamples(argv[1]));
}
