// Short measurements of this machine.
#pragma once

#include "device/device.h"
#include "trainer/requests.pb.h"

namespace drover {

// The best rate of a large matrix product, over about `seconds`.
double MeasureFlops(const Compute& compute, double seconds);

// A known GPU's dense bf16 rate from its data sheet, and for anything else a brief measurement.
double PeakFlops(const Hardware& hardware);

// Times one layer of the job's model, its ends and its optimizer, and prints a Calibration.
absl::Status RunCalibrate(const CalibrateRequest& request);

}  // namespace drover
