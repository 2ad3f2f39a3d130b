#include "artifacts/families/presets.h"
#include "cli/commands.h"
#include "cli/flags/shared_flags.h"
#include "cli/report/inspection.h"
#include "cli/report/inspection_text.h"

namespace drover {
namespace {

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
      PrintInspection(report);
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
    ObjectiveConfig objective = PublishedObjective(FAMILY_ALBERT);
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
