#include "trainer/commands/eval_table.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "common/console.h"

namespace drover {
namespace {

std::string Count(double value) { return WithCommas(std::llround(value)); }
std::string Size(double value) { return HumanBytes(std::llround(value)); }
std::string Milliseconds(double value) { return absl::StrFormat("%.2f ms", 1000 * value); }
std::string Percent(double share) { return absl::StrFormat("%.1f%%", 100 * share); }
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
    {"mlm_loss"},
    {"mlm_accuracy"},
    {"context_gain"},
    {"pair_loss"},
    {"pair_accuracy"},
    {"kl_loss"},
    {"cosine_loss"},
    {"accuracy"},
    {"exact_match"},
    {"f1"},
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
  if (first.contains("task")) {
    return absl::StrCat(table, "\nOn ", Count(first["examples"]), " examples of the task ",
                        first["task"].get<std::string>(), ", at length ", Dump(first["length"]),
                        ".\n");
  }
  absl::StrAppendFormat(
      &table,
      "\nThe same %s held-out examples for each: length %s, %s masking, pair task "
      "%s.\nSpeeds are the encoder's at that length: for one sequence, and in "
      "batches.\n",
      Count(first["examples"]), Dump(first["length"]), first["masking"].get<std::string>(),
      first["pair_task"].get<std::string>());
  return table;
}

}  // namespace drover
