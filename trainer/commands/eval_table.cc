#include "trainer/commands/eval_table.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/console.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

std::string Count(double value) { return WithCommas(std::llround(value)); }
std::string Size(double value) { return HumanBytes(std::llround(value)); }
std::string Milliseconds(double value) { return absl::StrFormat("%.2f ms", 1000 * value); }
std::string Percent(double share) { return absl::StrFormat("%.1f%%", 100 * share); }
std::string Factor(double value) { return absl::StrFormat("%.2fx", value); }
std::string Score(double value) { return absl::StrFormat("%.4f", value); }

// A column of the table, which shows the value of `key` in each result.
struct Column {
  const char* key;
  const char* title = key;
  std::string (*format)(double) = Score;
};

// Every column that the table can have, in order. One whose key no result has is left out.
constexpr auto kColumns = std::to_array<Column>({
    {"parameters", "parameters", Count},
    {"bytes", "on disk", Size},
    {"latency_seconds", "latency", Milliseconds},
    {"tokens_per_second", "tokens/s", Count},
    {"examples_per_second", "examples/s", Count},
    {"speedup_over_teacher", "speed-up", Factor},
    {"teacher_agreement"},
    {"mlm_loss"},
    {"mlm_accuracy"},
    {"context_gain"},
    {"pair_loss"},
    {"pair_accuracy"},
    {"kl_loss"},
    {"cosine_loss"},
    {"accuracy"},
    {"majority_accuracy"},
    {"exact_match"},
    {"precision"},
    {"recall"},
    {"f1"},
    {"word_accuracy"},
    {"micro_f1"},
    {"macro_f1"},
    {"subset_accuracy"},
    {"recall_at_1"},
    {"recall_at_10"},
    {"mrr"},
    {"matthews"},
    {"pearson"},
    {"spearman"},
    {"best_f1"},
    {"no_answer_threshold"},
    {"cut_off", "cut off", Count},
    {"shared_with_training", "also in training", Count},
    {"share_in_training", "also in training", Percent},
});

// Appends cells[i] to lines[i], padded to a common width. The first column, of model names, is
// left-aligned, and the others are right-aligned.
void AppendColumn(const std::vector<std::string>& cells, std::vector<std::string>& lines) {
  const int width = static_cast<int>(std::ranges::max(cells, {}, &std::string::size).size());
  for (size_t i = 0; i < lines.size(); ++i) {
    absl::StrAppendFormat(&lines[i], "%*s", lines[i].empty() ? -width : width + 2, cells[i]);
  }
}

std::string Interval(const Json& ends) {
  if (!ends[0].is_number() || !ends[1].is_number()) return "unknown";
  return absl::StrCat(Score(ends[0]), " to ", Score(ends[1]));
}

// Returns a line for each of a model's intervals.
std::string IntervalLines(const Json& result) {
  std::string text;
  for (const auto& [name, ends] : result["intervals"].items())
    absl::StrAppendFormat(&text, "  %-18s %s\n", name, Interval(ends));
  return text.empty()
             ? ""
             : absl::StrCat("\n", result["model"].get<std::string>(), ", 95% intervals:\n", text);
}

// Returns a line for each score in the result's `key`, which has its differences from `other`.
std::string DifferenceLines(const Json& result, const char* key, const std::string& other) {
  if (!result.contains(key)) return "";
  std::string text = absl::StrCat("\n", result["model"].get<std::string>(), " minus ", other,
                                  ", with paired 95% intervals:\n");
  for (const auto& [name, entry] : result[key].items()) {
    const Json& ends = entry["interval"];
    absl::StrAppendFormat(&text, "  %-18s %+.4f  (%s)%s\n", name, entry["difference"].get<double>(),
                          Interval(ends), ends[0] <= 0 && ends[1] >= 0 ? "  within noise" : "");
  }
  return text;
}

// Returns a table of the scores of the commonest classes, and the commonest confusions.
std::string ClassLines(const Json& result) {
  constexpr size_t kMaxClassesShown = 30;
  if (!result.contains("by_class")) return "";
  std::vector<std::pair<std::string, Json>> classes;
  for (const auto& [name, scores] : result["by_class"].items()) classes.emplace_back(name, scores);
  const size_t count = classes.size();
  if (count > kMaxClassesShown) {
    std::ranges::stable_sort(classes, std::greater(),
                             [](auto& entry) { return entry.second["support"]; });
    classes.resize(kMaxClassesShown);
  }
  std::vector<std::string> lines(classes.size() + 1);
  std::vector<std::string> cells = {"  class"};
  for (const auto& [name, scores] : classes) cells.push_back("  " + Printable(name));
  AppendColumn(cells, lines);
  for (const std::string key : {"precision", "recall", "f1", "support"}) {
    cells = {key};
    for (const auto& [name, scores] : classes) {
      cells.push_back(key == "support" ? Count(scores[key]) : Score(scores[key]));
    }
    AppendColumn(cells, lines);
  }
  std::string text = absl::StrCat("\n", result["model"].get<std::string>(), ", by class",
                                  count > classes.size() ? " (the commonest)" : "", ":\n",
                                  absl::StrJoin(lines, "\n"), "\n");
  if (!result["confusions"].empty())
    text += "\nThe commonest confusions, as label -> prediction:\n";
  for (const Json& confusion : result["confusions"]) {
    absl::StrAppendFormat(&text, "%8s  %s -> %s\n", Count(confusion["count"]),
                          Printable(confusion["label"].get<std::string>()),
                          Printable(confusion["prediction"].get<std::string>()));
  }
  return text;
}

}  // namespace

std::string FormatEvalTable(const Json& results) {
  std::vector<std::string> lines(results.size() + 1);
  std::vector<std::string> cells = {"model"};
  for (const Json& result : results) cells.push_back(result["model"]);
  AppendColumn(cells, lines);
  for (const auto& [key, title, format] : kColumns) {
    cells = {title};
    for (const Json& result : results) {
      cells.push_back(result.contains(key) ? format(result[key]) : "-");
    }
    if (std::ranges::count(cells, "-") < std::ssize(results)) AppendColumn(cells, lines);
  }

  std::string table;
  for (const std::string& line : lines) absl::StrAppend(&table, line, "\n");
  const Json& first = results[0];
  for (const Json& result : results) {
    absl::StrAppend(
        &table, IntervalLines(result), DifferenceLines(result, "differences", first["model"]),
        DifferenceLines(result, "teacher_differences", "the teacher"), ClassLines(result));
  }
  if (first.contains("task")) {
    return absl::StrCat(table, "\nOn ", Count(first["examples"]), " examples of the task ",
                        first["task"].get<std::string>(), ", at length ", Dump(first["length"]),
                        ".\n");
  }
  absl::StrAppendFormat(
      &table,
      "\nThe same %s held-out examples for each: length %s, %s masking, pair task "
      "%s.\n%g%% of the tokens are masked%s.\nSpeeds are the encoder's at that length: for one "
      "sequence, and in "
      "batches.\n",
      Count(first["examples"]), Dump(first["length"]), first["masking"].get<std::string>(),
      first["pair_task"].get<std::string>(), 100 * first["mask_probability"].get<double>(),
      first["cross_documents"] == true ? ", and examples cross documents" : "");
  if (first["pair_task"] == "none") return table;
  absl::StrAppend(&table, "Examples with a pair label: ", Count(first["labelled_examples"]), ".\n");
  if (first["match_pair_ends"] == false) {
    table += "As in training, punctuation may reveal the pair labels. --pair-task prevents that.\n";
  }
  return table;
}

}  // namespace drover
