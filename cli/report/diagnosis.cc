#include "cli/report/diagnosis.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cluster/collective/traffic.h"
#include "common/console.h"
#include "google/protobuf/text_format.h"

namespace drover {
namespace {

using absl::StrFormat;

constexpr std::string_view kMarker = "findings: ";

// A rank's GEMM rate or a link's bandwidth is reported as slow below this fraction of the median.
constexpr double kSlowRank = 0.8;
constexpr double kSlowLink = 0.7;

// Returns the median of the non-zero `values`. Of two middle values it takes the upper, so that the
// slower of just two ranks can still count as slow.
double UpperMedian(std::vector<double> values) {
  std::erase(values, 0);
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

std::string RankName(const Findings& found) {
  return StrFormat("rank %d%s", found.rank(), found.has_host() ? " on " + found.host() : "");
}

bool Passed(const Comparison& comparison) { return comparison.error() <= comparison.tolerance(); }

Json Problems(const std::vector<Findings>& ranks, const absl::Status& launch_status) {
  Json problems = Json::array();
  std::vector<std::string> unfinished;
  for (const Findings& found : ranks) {
    if (found.has_failure()) problems.push_back(RankName(found) + ": " + found.failure());
    if (!found.finished()) unfinished.push_back(RankName(found));
    for (const Comparison& comparison : found.comparisons()) {
      if (Passed(comparison)) continue;
      problems.push_back(StrFormat("%s: %s is off by %.2g%s, where %.2g is allowed",
                                   RankName(found), comparison.name(), comparison.error(),
                                   comparison.has_result() ? " in its " + comparison.result() : "",
                                   comparison.tolerance()));
    }
  }
  if (!launch_status.ok()) problems.push_back(launch_status.message());
  if (!unfinished.empty()) problems.push_back("these did not finish: " + ShortList(unfinished));
  return problems;
}

// Returns, for each check, the result of the rank whose error is largest relative to the tolerance.
Json WorstComparisons(const std::vector<Findings>& ranks) {
  Json worst = Json::object();
  std::map<std::string, double> excesses;
  for (const Findings& found : ranks) {
    for (const Comparison& comparison : found.comparisons()) {
      const double excess =
          comparison.error() == 0 ? 0 : comparison.error() / comparison.tolerance();
      const auto [highest, is_first] = excesses.try_emplace(comparison.name(), excess);
      if (!is_first && highest->second >= excess) continue;
      highest->second = excess;
      worst[comparison.name()] = {{"error", comparison.error()},
                                  {"tolerance", comparison.tolerance()},
                                  {"result", comparison.result()},
                                  {"passed", Passed(comparison)}};
    }
  }
  return worst;
}

Json AttentionTimings(const Findings& found) {
  Json timings = Json::array();
  for (const AttentionTiming& timing : found.attention()) {
    timings.push_back(timing.has_failure()
                          ? Json{{"name", timing.name()}, {"failure", timing.failure()}}
                          : Json{{"name", timing.name()}, {"flops", timing.flops()}});
  }
  return timings;
}

void AddRanks(const std::vector<Findings>& ranks, Json& report) {
  std::vector<double> rates(ranks.size());
  std::ranges::transform(ranks, rates.begin(), &Findings::flops);
  const double median = UpperMedian(rates);
  std::set<std::string> idle_hosts;
  for (const Findings& found : ranks) {
    report["ranks"].push_back({{"rank", found.rank()},
                               {"host", found.host()},
                               {"hardware", found.hardware()},
                               {"software", found.software()},
                               {"flops", found.flops()},
                               {"transport", found.transport()}});
    if (found.flops() > 0 && found.flops() < kSlowRank * median) {
      report["warnings"].push_back(
          StrFormat("%s is slow: its GEMMs run at %.0f%% of the median rate", RankName(found),
                    100 * found.flops() / median));
    }
    if (found.has_software() && ranks[0].has_software() &&
        found.software() != ranks[0].software()) {
      report["warnings"].push_back(RankName(found) + " has other versions: " + found.software());
    }
    for (const std::string& warning : found.warnings()) {
      report["warnings"].push_back(RankName(found) + ": " + warning);
    }
    if (found.leaves_fabric_idle()) idle_hosts.insert(found.host());
  }
  if (idle_hosts.empty()) return;
  report["warnings"].push_back(
      StrFormat("on %s, %s", ShortList({idle_hosts.begin(), idle_hosts.end()}), kIdleFabricAdvice));
}

void AddLinks(const std::vector<Findings>& ranks, Json& report) {
  std::vector<double> rates(ranks.size());
  std::ranges::transform(ranks, rates.begin(), &Findings::link_bandwidth);
  const double median = UpperMedian(rates);
  for (const Findings& found : ranks) {
    if (!found.has_link_peer()) continue;
    const double rate = found.link_bandwidth();
    report["links"].push_back({{"ranks", {found.rank(), found.link_peer()}}, {"bandwidth", rate}});
    if (rate >= kSlowLink * median) continue;
    report["warnings"].push_back(
        StrFormat("the link between %s and %s is slow: %.3g GB/s, where %.3g is usual",
                  RankName(found), RankName(ranks[found.link_peer()]), rate / 1e9, median / 1e9));
  }
}

std::string Text(const Json& value) { return value.get<std::string>(); }

}  // namespace

std::vector<Findings> ReadFindings(const std::string& output, int ranks) {
  std::vector<Findings> all(ranks);
  for (int rank = 0; rank < ranks; ++rank) all[rank].set_rank(rank);
  for (std::string_view line : absl::StrSplit(output, '\n')) {
    Findings part;
    if (absl::ConsumePrefix(&line, kMarker) &&
        google::protobuf::TextFormat::ParseFromString(line, &part) &&
        std::max<uint32_t>(part.rank(), part.link_peer()) < all.size()) {
      all[part.rank()].MergeFrom(part);
    }
  }
  return all;
}

std::string WithoutFindings(const std::string& output) {
  std::string rest;
  for (const std::string_view line : absl::StrSplit(output, '\n', absl::SkipEmpty())) {
    if (!line.starts_with(kMarker)) absl::StrAppend(&rest, line, "\n");
  }
  std::erase(rest, '\0');  // mpirun ends its notices with a NUL byte.
  return rest;
}

Json Diagnose(const std::vector<Findings>& ranks, const absl::Status& launch_status) {
  Json report = {{"problems", Problems(ranks, launch_status)},
                 {"warnings", Json::array()},
                 {"checks", WorstComparisons(ranks)},
                 {"attention", AttentionTimings(ranks[0])},
                 {"collective", ranks[0].collective()},
                 {"bandwidth", ranks[0].bandwidth()},
                 {"ranks", Json::array()},
                 {"links", Json::array()}};
  AddRanks(ranks, report);
  AddLinks(ranks, report);
  return report;
}

std::string DiagnosisText(const Json& report) {
  const Json& first = report["ranks"][0];
  std::string text = StrFormat("%s\n%s\n\n", Text(report["launcher"]), Text(first["software"]));
  for (const Json& rank : report["ranks"]) {
    if (rank["flops"] == 0) continue;
    text +=
        StrFormat("rank %d on %s: %s; GEMM at %.3g TFLOP/s\n", rank["rank"].get<int>(),
                  Text(rank["host"]), Text(rank["hardware"]), rank["flops"].get<double>() / 1e12);
  }
  for (const Json& timing : report["attention"]) {
    text += StrFormat("%s attention: %s\n", Text(timing["name"]),
                      timing.contains("failure")
                          ? "cannot run here: " + Text(timing["failure"])
                          : StrFormat("%.3g TFLOP/s", timing["flops"].get<double>() / 1e12));
  }
  if (report["bandwidth"] > 0) {
    text += StrFormat("%s all-reduce: %.3g GB/s, %s\n", Text(report["collective"]),
                      report["bandwidth"].get<double>() / 1e9, Text(first["transport"]));
  }
  for (const Json& link : report["links"]) {
    text += StrFormat("between ranks %d and %d: %.3g GB/s\n", link["ranks"][0].get<int>(),
                      link["ranks"][1].get<int>(), link["bandwidth"].get<double>() / 1e9);
  }
  if (!report["checks"].empty()) {
    text += StrFormat("\n%-32s%-10s%s\n", "against the CPU reference", "error", "allowed");
  }
  for (const auto& [name, check] : report["checks"].items()) {
    text += StrFormat("%-32s%-10.1e%-10.1e%s\n", name, check["error"].get<double>(),
                      check["tolerance"].get<double>(), check["passed"] == true ? "ok" : "FAILED");
  }
  text += "\n";
  for (const Json& warning : report["warnings"]) text += "warning: " + Text(warning) + "\n";
  for (const Json& problem : report["problems"]) text += "problem: " + Text(problem) + "\n";
  return report["problems"].empty() ? text + "Every check passed.\n" : text;
}

}  // namespace drover
