// Short benchmarks of this machine, for `drover plan`, `drover doctor` and a run's MFU.
#pragma once

#include "device/device.h"
#include "trainer/requests.pb.h"

namespace drover {

// Times a large square GEMM for about `seconds`, and returns its best rate in FLOP/s.
double MeasureFlops(const Compute& compute, double seconds);

// Returns the peak FLOP/s that MFU is measured against: the data sheet's dense bf16 rate for a
// known GPU in 16-bit precision, and otherwise a brief measurement.
double PeakFlops(const Hardware& hardware);

// Times one layer of the job's model, its embeddings and heads, and its optimizer. Prints a
// Calibration message on one line of standard output.
absl::Status RunCalibrate(const CalibrateRequest& request);

}  // namespace drover
