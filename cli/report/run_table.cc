#include "cli/report/run_table.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/console.h"
#include "common/csv.h"
#include "common/manifest_io.h"
#include "coordinator/resume/job_keys.h"
#include "coordinator/resume/settings.h"
#include "coordinator/run/run_status.h"
#include "coordinator/run/scores.h"

namespace drover {
namespace {

constexpr size_t kMaxSettingsShown = 6;

using Row = std::vector<std::string>;

// Returns the keys whose value is not the same in all of the `jobs` that could be read.
std::set<std::string> DifferingKeys(const std::vector<KeyValues>& jobs) {
  std::map<std::string, std::vector<std::string>> values;
  for (const KeyValues& job : jobs) {
    for (const auto& [key, value] : job) values[key].push_back(value);
  }
  const auto readable =
      std::ranges::count_if(jobs, [](const KeyValues& job) { return !job.empty(); });
  std::set<std::string> keys;
  for (const auto& [key, seen] : values) {
    if (std::ranges::count(seen, seen[0]) < readable) keys.insert(key);
  }
  return keys;
}

// Returns the names under `section` of any of the `runs`, in the order of their first appearance.
Row NamesIn(const std::vector<Json>& runs, const char* section, bool only_headlines = false) {
  Row names;
  for (const Json& run : runs) {
    for (const auto& [name, value] : run[section].items()) {
      if ((!only_headlines || value["headline"] == true) && std::ranges::count(names, name) == 0)
        names.push_back(name);
    }
  }
  return names;
}

std::string TextOf(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : Dump(value);
}

std::string Aligned(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      std::string cell = row[i].empty() ? "-" : row[i];
      std::ranges::replace_if(cell, absl::ascii_iscntrl, '?');
      if (i + 1 < row.size()) cell.resize(std::max<size_t>(widths[i], 1) + 2, ' ');
      text += cell;
    }
    text += '\n';
  }
  return text;
}

}  // namespace

Json DescribeStatus(const RunDir& run, const RunStatus& status) {
  Json json = Json::parse(ToJson(status, /*with_zeros=*/true));
  if (status.dashboard_url().empty()) json["dashboard_url"] = nullptr;
  const Scoreboard board = Scoreboard::Read(run);
  json["scores"] = board.ToJson();
  json["collapsed"] = board.collapsed();
  const absl::StatusOr<Job> job = CurrentJob(run);
  json["settings"] = job.ok() ? ComparableValues(*job) : KeyValues();
  return json;
}

std::vector<Json> DescribeRuns(const std::vector<ListedRun>& runs) {
  std::vector<Json> described;
  std::vector<KeyValues> jobs;
  for (const auto& [name, run] : runs) {
    const absl::StatusOr<RunStatus> read = ReadStatus(run);
    RunStatus status = read.ok() ? *read : LastWrittenStatus(run);
    if (!read.ok()) status.set_message(read.status().message());
    status.clear_dashboard_url();
    described.push_back({{"run", name.string()}});
    described.back().update(DescribeStatus(run, status));
    jobs.push_back(described.back()["settings"].get<KeyValues>());
  }
  const std::set<std::string> keys = DifferingKeys(jobs);
  for (size_t i = 0; i < runs.size(); ++i) {
    Json& settings = described[i]["settings"] = Json::object();
    for (const std::string& key : keys)
      settings[key] = jobs[i].contains(key) ? Json(jobs[i].at(key)) : Json();
  }
  return described;
}

std::string RunTableAsText(const std::vector<Json>& runs) {
  Row keys = NamesIn(runs, "settings");
  // The keys with the most distinct values come first, since they best tell the runs apart.
  std::map<std::string, std::set<std::string>> values;
  for (const Json& run : runs) {
    for (const std::string& key : keys) values[key].insert(TextOf(run["settings"][key]));
  }
  std::ranges::stable_sort(keys, std::greater(),
                           [&](const std::string& key) { return values[key].size(); });
  const Row hidden(keys.begin() + static_cast<int64_t>(std::min(keys.size(), kMaxSettingsShown)),
                   keys.end());
  keys.resize(keys.size() - hidden.size());
  const Row scores = NamesIn(runs, "scores", /*only_headlines=*/true);
  std::vector<Row> rows = {{"run", "state", "step"}};
  rows[0].insert(rows[0].end(), keys.begin(), keys.end());
  for (const std::string& score : scores) rows[0].insert(rows[0].end(), {score, "best (step)"});
  for (const Json& run : runs) {
    Row& row = rows.emplace_back(
        Row{run["run"], TextOf(run["state"]) + (run["collapsed"] == true ? ", collapsed" : ""),
            absl::StrCat(TextOf(run["step"]), "/", TextOf(run["total_steps"]))});
    for (const std::string& key : keys) row.push_back(TextOf(run["settings"][key]));
    for (const std::string& name : scores) {
      if (!run["scores"].contains(name)) {
        row.resize(row.size() + 2);
        continue;
      }
      const Json& score = run["scores"][name];
      row.push_back(absl::StrFormat("%.4f%s", score["latest"].get<double>(),
                                    score.contains("share_in_training") ? " (trained on)" : ""));
      row.push_back(
          absl::StrFormat("%.4f (%s)", score["best"].get<double>(), TextOf(score["best_step"])));
    }
  }
  if (hidden.empty()) return Aligned(rows);
  return absl::StrCat(Aligned(rows), "These differ too, and --csv has them: ", ShortList(hidden),
                      "\n");
}

std::string RunTableAsCsv(const std::vector<Json>& runs) {
  const Row fields = {"run", "state", "step", "total_steps", "collapsed"};
  const Row keys = NamesIn(runs, "settings");
  const Row scores = NamesIn(runs, "scores");
  std::vector<Row> rows = {fields};
  rows[0].insert(rows[0].end(), keys.begin(), keys.end());
  // Returns the keys of the score `name` that get a column.
  const auto parts_of = [&](const std::string& name) {
    Row parts = {"latest", "best", "best_step"};
    const auto is_trained_on = [&](const Json& run) {
      return run["scores"].contains(name) && run["scores"][name].contains("share_in_training");
    };
    if (std::ranges::any_of(runs, is_trained_on)) parts.emplace_back("share_in_training");
    return parts;
  };
  std::map<std::string, Row> parts;
  for (const std::string& name : scores) {
    parts[name] = parts_of(name);
    for (const std::string& part : parts[name])
      rows[0].push_back(part == "latest" ? name : absl::StrCat(name, " ", part));
  }
  for (const Json& run : runs) {
    Row& row = rows.emplace_back();
    for (const std::string& field : fields) row.push_back(TextOf(run[field]));
    for (const std::string& key : keys) row.push_back(TextOf(run["settings"][key]));
    for (const std::string& name : scores) {
      const Json score = run["scores"].value(name, Json::object());
      for (const std::string& part : parts[name]) row.push_back(TextOf(score.value(part, Json())));
    }
  }
  std::string text;
  for (Row& row : rows) {
    std::ranges::transform(row, row.begin(), CsvCell);
    absl::StrAppend(&text, absl::StrJoin(row, ","), "\n");
  }
  return text;
}

}  // namespace drover
