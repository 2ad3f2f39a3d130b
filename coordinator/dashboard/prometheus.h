// The Prometheus exporter behind the dashboard's /metrics route.
#pragma once

#include <string>
#include <vector>

#include "common/json.h"

namespace drover::dashboard {

// Formats the results of RunView::Overview in Prometheus's text format. A value that is unknown or
// not finite gets no sample.
std::string ToPrometheus(const std::vector<Json>& overviews);

}  // namespace drover::dashboard
