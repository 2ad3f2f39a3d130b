// The entry point of drover-worker, the program that holds everything that needs LibTorch. Users do
// not run it: `drover` does.
#include <c10/core/InferenceMode.h>

#include <cstdio>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "common/files.h"
#include "common/out_of_memory.h"
#include "google/protobuf/text_format.h"
#include "trainer/commands/calibrate.h"
#include "trainer/commands/doctor.h"
#include "trainer/commands/evaluate.h"
#include "trainer/commands/fill_mask.h"
#include "trainer/commands/predict.h"
#include "trainer/commands/score.h"
#include "trainer/commands/worker.h"
#include "trainer/exceptions.h"

namespace drover {
namespace {

absl::Status NotFromDrover() {
  return BadInput("drover-worker is started by drover. See: drover --help");
}

template <typename Request>
absl::Status Serve(absl::Status (*run)(const Request&), const std::string& text) {
  Request request;
  return google::protobuf::TextFormat::ParseFromString(text, &request) ? run(request)
                                                                       : NotFromDrover();
}

// Runs the mode that `arguments` select: either `train RUN ATTEMPT WORKERS`, or a mode's name
// followed by its request from requests.proto in text format. For `predict`, that is in a file.
absl::Status Dispatch(const std::vector<std::string>& arguments) {
  int attempt = 0;
  int workers = 0;
  if (arguments.size() == 4 && arguments[0] == "train" &&
      absl::SimpleAtoi(arguments[2], &attempt) && absl::SimpleAtoi(arguments[3], &workers)) {
    return RunWorker(RunDir(arguments[1]), attempt, workers);
  }
  if (arguments.size() != 2) return NotFromDrover();
  const std::string& mode = arguments[0];
  if (mode == "eval") return Serve(RunEval, arguments[1]);
  if (mode == "score") return Serve(RunScore, arguments[1]);
  if (mode == "predict") {
    ASSIGN_OR_RETURN(const std::string request, ReadFile(arguments[1]));
    return Serve(RunPredict, request);
  }
  if (mode == "fill-mask") return Serve(RunFillMask, arguments[1]);
  if (mode == "calibrate") return Serve(RunCalibrate, arguments[1]);
  if (mode == "doctor") return Serve(RunDoctor, arguments[1]);
  return NotFromDrover();
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  drover::ExitWhenOutOfMemory("Lower global_batch, or choose a shorter length or a smaller model.");
  // This makes LibTorch back its large CPU buffers with transparent huge pages.
  ::setenv("THP_MEM_ALLOC_ENABLE", "1", /*overwrite=*/0);
  const c10::InferenceMode no_autograd;  // Every backward pass is written by hand.
  const int code = drover::PrintAndGetExitCode(
      drover::CatchExceptions([&] { return drover::Dispatch({argv + 1, argv + argc}); },
                              "Choose a shorter length or a smaller model."));
  // Skip the libraries' exit handlers, which after a failure could wait for ranks that have died.
  std::fflush(nullptr);
  std::_Exit(code);
}
