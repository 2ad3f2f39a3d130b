// Builds the report of `drover doctor` from the results that its ranks printed. docs/gpu.md lists
// the report's JSON keys.
#pragma once

#include <string>
#include <vector>

#include "common/json.h"
#include "trainer/requests.pb.h"

namespace drover {

// ReadFindings merges the "findings: " lines in the launcher's `output` into one message for each
// rank. WithoutFindings returns the other lines.
std::vector<Findings> ReadFindings(const std::string& output, int ranks);
std::string WithoutFindings(const std::string& output);

// Returns the report as JSON. `launch_status` is an error if the workers failed or timed out.
Json Diagnose(const std::vector<Findings>& ranks, const absl::Status& launch_status);

// Formats the report as text. The caller must first add its "launcher" key.
std::string DiagnosisText(const Json& report);

}  // namespace drover
