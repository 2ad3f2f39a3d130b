#include "cli/report/inspection_text.h"

#include <utility>

#include "common/console.h"
#include "common/ranges.h"

namespace drover {
namespace {

void PrintHistogram(const Json& lengths, const std::string& indent) {
  int64_t most = 1;
  for (const Json& bin : lengths) most = std::max<int64_t>(most, bin["documents"]);
  for (const Json& bin : lengths) {
    absl::PrintF("%s%9s to %-9s %-40s %s\n", indent, WithCommas(bin["min_tokens"]),
                 WithCommas(bin["max_tokens"]),
                 std::string(CeilDiv(40 * bin["documents"].get<int64_t>(), most), '#'),
                 WithCommas(bin["documents"]));
  }
}

void PrintObject(const Json& object, const std::string& indent, std::string first_indent) {
  for (const auto& [key, value] : object.items()) {
    const bool list = value.is_array() && !value.empty();
    if (value.is_null() || (list && value[0].is_number())) continue;
    absl::PrintF("%s%s:", std::exchange(first_indent, indent), key);
    if (value.is_object()) {
      absl::PrintF("\n");
      PrintObject(value, indent + "  ", indent + "  ");
    } else if (key == "document_lengths") {
      absl::PrintF("\n");
      PrintHistogram(value, indent);
    } else if (list && value[0].is_object()) {
      absl::PrintF("\n");
      for (const Json& element : value) PrintObject(element, indent + "    ", indent + "  - ");
    } else if (value.is_number_float()) {
      absl::PrintF(" %.4g\n", value.get<double>());
    } else {
      absl::PrintF(" %s\n", value.is_number() ? WithCommas(value) : Dump(value));
    }
  }
}

}  // namespace

void PrintInspection(const Json& report) { PrintObject(report, "", ""); }

}  // namespace drover
