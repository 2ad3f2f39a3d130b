// Turns what the ranks of `drover doctor` found into its report. docs/gpu.md lists the keys.
#pragma once

#include <string>
#include <vector>

#include "common/json.h"
#include "trainer/requests.pb.h"

namespace drover {

// By rank, out of all that the launcher printed; and the rest of that.
std::vector<Findings> ReadFindings(const std::string& output, int ranks);
std::string WithoutFindings(const std::string& output);

// `ended` is how the launch did.
Json Diagnose(const std::vector<Findings>& ranks, const absl::Status& ended);

std::string DiagnosisText(const Json& report);

}  // namespace drover
