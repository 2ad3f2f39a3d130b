// Short measurements of this machine.
#pragma once

#include "trainer/kernels/device.h"
#include "trainer/requests.pb.h"

namespace drover {

// A known GPU's dense bf16 rate from its data sheet. For anything else, the best rate of a large
// matrix product, which takes a moment to measure.
double PeakFlops(const Hardware& hardware);

// Times one layer of the job's model, its ends and its optimizer, and prints a Calibration.
absl::Status RunCalibrate(const CalibrateRequest& request);

}  // namespace drover
