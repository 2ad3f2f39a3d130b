// Fuzzes the readers of manifests. The input replaces manifest.json in a data set and in a
// checkpoint, which tools/fuzz has made in the working directory. Reading them must not crash.
#include "artifacts/checkpoint/checkpoint.h"
#include "dataloader/example_builder.h"
#include "tests/fuzz/input_file.h"

namespace drover {
namespace {

void Substitute(const Path& folder, const Path& manifest) {
  std::error_code error;
  std::filesystem::remove(folder / "manifest.json", error);
  std::filesystem::create_symlink(manifest, folder / "manifest.json", error);
  CHECK(!error);
}

void TryDataset(const Path& folder) {
  const auto data = Dataset::Open(folder);
  if (!data.ok()) return;
  (*data)->Verify(1).IgnoreError();
  ObjectiveConfig objective;
  objective.set_pair_task(PAIR_TASK_NSP);
  const ExampleBuilder builder(**data, Split::kTrain, ExampleSpec::ForEvaluation(objective, 8));
  builder.BuildSamples({0, 20}).IgnoreError();
}

void TryCheckpoint(const Path& folder) {
  const absl::StatusOr<Checkpoint> checkpoint = Checkpoint::Open(folder);
  if (!checkpoint.ok()) return;
  for (const auto& tensor : checkpoint->manifest().tensors()) {
    const TensorSpec spec{.name = tensor.name(), .shape = {2}};
    std::array<float, 2> values{};
    checkpoint->Read(kCheckpointBuffers[0], spec, values).IgnoreError();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Path manifest = InputFile(data, size);
  for (const char* folder : {"data", "run/checkpoints/step-1"}) Substitute(folder, manifest);
  TryDataset("data");
  TryCheckpoint("run/checkpoints/step-1");
  return 0;
}

}  // namespace drover
