#pragma once

#include <string>
#include <vector>

#include "common/json.h"

namespace drover::dashboard {

// The runs' overviews in Prometheus's text format. What is unknown is left out.
std::string ToPrometheus(const std::vector<Json>& overviews);

}  // namespace drover::dashboard
