// `drover inspect`: verifies a data set or a run, and prints its counts and some examples.
#include <algorithm>
#include <utility>

#include "cli/commands.h"
#include "cli/flags/shared_flags.h"
#include "cli/report/inspection.h"
#include "common/console.h"
#include "common/ranges.h"

namespace drover {
namespace {

// Prints the bins of "document_lengths" as a bar chart.
void PrintLengthHistogram(const Json& lengths, const std::string& indent) {
  int64_t max_count = 1;
  for (const Json& bin : lengths) max_count = std::max<int64_t>(max_count, bin["documents"]);
  for (const Json& bin : lengths) {
    absl::PrintF("%s%9s to %-9s %-40s %s\n", indent, WithCommas(bin["min_tokens"]),
                 WithCommas(bin["max_tokens"]),
                 std::string(CeilDiv(40 * bin["documents"].get<int64_t>(), max_count), '#'),
                 WithCommas(bin["documents"]));
  }
}

// Prints a report in a YAML-like form, without its null values and its arrays of numbers. The first
// line starts with `first_indent`, which may hold a list's dash, and the others with `indent`.
void PrintReportObject(const Json& object, const std::string& indent, std::string first_indent) {
  for (const auto& [key, value] : object.items()) {
    const bool list = value.is_array() && !value.empty();
    if (value.is_null() || (list && value[0].is_number())) continue;
    absl::PrintF("%s%s:", std::exchange(first_indent, indent), key);
    if (value.is_object()) {
      absl::PrintF("\n");
      PrintReportObject(value, indent + "  ", indent + "  ");
    } else if (key == "document_lengths") {
      absl::PrintF("\n");
      PrintLengthHistogram(value, indent);
    } else if (list && value[0].is_object()) {
      absl::PrintF("\n");
      for (const Json& element : value)
        PrintReportObject(element, indent + "    ", indent + "  - ");
    } else if (value.is_number_float()) {
      absl::PrintF(" %.4g\n", value.get<double>());
    } else {
      absl::PrintF(" %s\n", value.is_number() ? WithCommas(value) : Dump(value));
    }
  }
}

// The `inspect` subcommand. It prints the report, and then fails if the report shows damage.
class Inspect final : public Command {
  Help help() const override {
    return {"inspect", "Verify a data set or a run, and show counts and examples",
            "  drover inspect data/wiki\n"
            "  drover inspect data/wiki --length 512 --pair-task nsp --masking token --json\n"
            "  drover inspect runs/base --step 4200"};
  }

  void Declare(Flags& flags) override {
    flags.Required("FOLDER", folder_, "A data set or a run directory");
    flags.Switch("--json", json_, "Print JSON, which also has the examples' ids");
    flags.Number<int64_t>("--examples", examples_, 0, 1 << 20, "How many examples to show");
    flags.Number<int64_t>("--step", step_, 1, int64_t{1} << 40,
                          "For a run: show this step's examples");
    flags.Number<int64_t>("--length", length_, 5, 65536,
                          "For a data set: the examples' length, or else 128");
    objective_.Declare(flags);
  }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(const Json report, Report());
    if (json_) {
      absl::PrintF("%s\n", Dump(report));
    } else {
      PrintReportObject(report, "", "");
    }
    for (const Json& checkpoint : report.value("checkpoints", Json::array())) {
      if (checkpoint["intact"] == false) return Damaged("%s", checkpoint.value("problem", ""));
    }
    const Json problems = report.value("problems", Json::array());
    return problems.empty() ? absl::OkStatus() : Damaged("%s", problems[0].get<std::string>());
  }

  absl::StatusOr<Json> Report() const {
    ASSIGN_OR_RETURN(const ObjectiveConfig chosen, objective_.Get());
    if (const RunDir run(folder_); run.exists()) {
      if (length_ == 0 && chosen.ByteSizeLong() == 0) return InspectRun(run, step_, examples_);
      return BadInput("a run's job sets its length, pair task and masking. Leave those flags out.");
    }
    if (step_ > 0)
      return BadInput("--step needs a run directory, which %s is not", folder_.string());
    // A data set belongs to no model, so the command has its own default objective.
    ObjectiveConfig objective;
    objective.set_pair_task(PAIR_TASK_SOP);
    objective.set_match_pair_ends(true);
    objective.set_masking(MASKING_NGRAM);
    objective.MergeFrom(chosen);
    return InspectDataset(
        folder_,
        ExampleSpec::ForEvaluation(objective, length_ > 0 ? static_cast<int>(length_) : 128),
        examples_);
  }

  Path folder_;
  bool json_ = false;
  int64_t examples_ = 3;
  int64_t step_ = 0;
  int64_t length_ = 0;
  ObjectiveFlags objective_;
};

}  // namespace

std::unique_ptr<Command> InspectCommand() { return std::make_unique<Inspect>(); }

}  // namespace drover
