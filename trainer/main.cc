// drover-worker holds everything that needs LibTorch. Only `drover` starts it.
#include <c10/core/InferenceMode.h>

#include <cstdio>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "google/protobuf/text_format.h"
#include "trainer/calibrate.h"
#include "trainer/checks/doctor.h"
#include "trainer/evaluate.h"
#include "trainer/exceptions.h"
#include "trainer/fill_mask.h"
#include "trainer/scoring/score.h"
#include "trainer/worker.h"

namespace drover {
namespace {

absl::Status Dispatch(const std::vector<std::string>& arguments) {
  using google::protobuf::TextFormat;
  const auto is = [&](std::string_view mode, size_t count) {
    return arguments.size() == count + 1 && arguments[0] == mode;
  };
  if (int attempt = 0, workers = 0; is("train", 3) && absl::SimpleAtoi(arguments[2], &attempt) &&
                                    absl::SimpleAtoi(arguments[3], &workers)) {
    return RunWorker(RunDir(arguments[1]), attempt, workers);
  }
  if (EvalRequest request; is("eval", 1) && TextFormat::ParseFromString(arguments[1], &request)) {
    return RunEval(request);
  }
  if (ScoreRequest request; is("score", 1) && TextFormat::ParseFromString(arguments[1], &request)) {
    return RunScore(request);
  }
  if (FillMaskRequest request;
      is("fill-mask", 1) && TextFormat::ParseFromString(arguments[1], &request)) {
    return RunFillMask(request);
  }
  if (CalibrateRequest request;
      is("calibrate", 1) && TextFormat::ParseFromString(arguments[1], &request)) {
    return RunCalibrate(request);
  }
  if (DoctorRequest request;
      is("doctor", 1) && TextFormat::ParseFromString(arguments[1], &request)) {
    return RunDoctor(request);
  }
  return BadInput("drover-worker is started by drover. See: drover --help");
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  ::setenv("THP_MEM_ALLOC_ENABLE", "1",
           /*overwrite=*/0);             // Huge pages for LibTorch's large buffers.
  const c10::InferenceMode no_autograd;  // Every backward pass is written out.
  const int code = drover::PrintAndGetExitCode(
      drover::CatchExceptions([&] { return drover::Dispatch({argv + 1, argv + argc}); },
                              "Choose a shorter length or a smaller model."));
  // After a failure, the libraries' exit handlers could wait for peers that are gone.
  std::fflush(nullptr);
  std::_Exit(code);
}
