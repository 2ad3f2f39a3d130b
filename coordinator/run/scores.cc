#include "coordinator/run/scores.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "common/clock.h"
#include "coordinator/run/run_status.h"

namespace drover {
namespace {

constexpr auto kHeadlineMetrics =
    std::to_array<std::string_view>({"mlm_loss", "kl_loss", "task_accuracy"});

// The keys of results.json that are scores. A task's headline is the first that it has.
constexpr auto kTaskScores = std::to_array<const char*>(
    {"accuracy", "f1", "matthews", "exact_match", "spearman", "pearson", "precision", "recall",
     "micro_f1", "macro_f1", "mrr", "recall_at_1", "recall_at_10"});

// Calls `visit` with each complete line of `path` that contains `pattern`, if it is a JSON object.
template <typename Visit>
void ForEachLineWith(const Path& path, std::string_view pattern, const Visit& visit) {
  // The file is not mapped, because a run that recovers truncates it.
  std::ifstream file(path);
  for (std::string text; std::getline(file, text) && !file.eof();) {
    if (::memmem(text.data(), text.size(), pattern.data(), pattern.size()) == nullptr) continue;
    const Json line = ParseJson(text).value_or(Json());
    if (line.is_object()) visit(line);
  }
}

}  // namespace

std::string TrainedOnMark(double share) {
  return share > 0 ? absl::StrFormat(" (trained on %.0f%% of its text)", 100 * share) : "";
}

Scoreboard Scoreboard::Read(const RunDir& run, int64_t last_step) {
  Scoreboard board;
  const auto add = [&](const Json& line) {
    if (ValueOr<int64_t>(line, "step", 0).value_or(0) <= last_step) board.Add(line);
  };
  ForEachLineWith(run.metrics(), R"("kind":"eval)", add);
  ForEachLineWith(run.task_scores(), R"("kind":"task")", add);
  if (last_step == std::numeric_limits<int64_t>::max()) board.AddFinetuneResults(run);
  return board;
}

void Scoreboard::Add(const Json& line) {
  const std::string kind = ValueOr<std::string>(line, "kind", "").value_or("");
  if (kind != "eval" && kind != "eval_set" && kind != "task") return;
  const std::string prefix =
      kind == "eval" ? "" : ValueOr<std::string>(line, "name", "").value_or("") + "/";
  if (kind == "eval") {
    last_evaluation_ = line;
    collapsed_ = line.contains("collapsed");
  }
  const Json intervals = line.value("intervals", Json());
  const std::string scored_on = ValueOr<std::string>(line, "scored_on", "").value_or("");
  bool is_first = true;
  for (const auto& [key, value] : line.items()) {
    if (!value.is_number_float() || key == "time" || key == "majority_accuracy" ||
        key == "share_in_training")
      continue;
    const ScorePoint point{.step = ValueOr<int64_t>(line, "step", 0).value_or(0),
                           .value = value.get<double>(),
                           .interval = intervals.contains(key) ? intervals[key] : Json()};
    const bool is_headline = kind == "task" ? std::exchange(is_first, false)
                                            : std::ranges::count(kHeadlineMetrics, key) > 0;
    auto score = std::ranges::find(scores_, prefix + key, &Score::name);
    if (score == scores_.end()) {
      score = scores_.insert(score, {prefix + key, is_headline, point, point, point});
    }
    if (!score->scored_on.empty() && score->scored_on != scored_on)
      score->first = score->best = point;
    score->latest = point;
    score->scored_on = scored_on;
    score->collapsed = kind == "task" && line.contains("collapsed");
    score->share_in_training = ValueOr<double>(line, "share_in_training", 0).value_or(0);
    if (key.ends_with("loss") ? point.value < score->best.value : point.value > score->best.value) {
      score->best = point;
    }
  }
}

bool Scoreboard::IsScoredOn(const std::string& set, const std::string& checksum) const {
  return std::ranges::any_of(scores_, [&](const Score& score) {
    const size_t slash = score.name.find('/');
    return score.name.substr(0, slash == std::string::npos ? 0 : slash) == set &&
           score.scored_on == checksum;
  });
}

void Scoreboard::AddFinetuneResults(const RunDir& run) {
  const Path folder = Absolute(run.root()).parent_path();
  if (!Exists(folder / "finetune.json") || Absolute(run.root()) != folder / "run") return;
  const absl::StatusOr<Json> results = ReadJsonObject(folder / "results.json");
  if (!results.ok()) return;
  const int64_t last = LastWrittenStatus(run).total_steps();
  Add(TaskLine("dev", ValueOr(*results, "best_step", last).value_or(last), *results));
  collapsed_ = results->contains("collapsed");
}

Json Scoreboard::ToJson() const {
  Json json = Json::object();
  for (const Score& score : scores_) {
    json[score.name] = {{"latest", score.latest.value}, {"interval", score.latest.interval},
                        {"step", score.latest.step},    {"best", score.best.value},
                        {"best_step", score.best.step}, {"headline", score.is_headline}};
    if (score.share_in_training > 0)
      json[score.name]["share_in_training"] = score.share_in_training;
  }
  return json;
}

Json TaskLine(const std::string& name, int64_t step, const Json& results) {
  Json line = {{"format_version", 1},
               {"kind", "task"},
               {"name", name},
               {"step", step},
               {"time", UnixSeconds()}};
  for (const char* key : kTaskScores) {
    if (results.contains(key)) line[key] = results[key];
  }
  for (const char* key : {"intervals", "majority_accuracy", "examples", "collapsed", "error"}) {
    if (results.contains(key)) line[key] = results[key];
  }
  return line;
}

}  // namespace drover
