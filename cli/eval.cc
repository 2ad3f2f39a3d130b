#include "artifacts/hub/hub.h"
#include "cli/commands.h"
#include "cli/handover.h"
#include "cli/shared_flags.h"

namespace drover {
namespace {

class Eval final : public Command {
  Help help() const override {
    return {"eval", "Compare models' size, speed and quality on a data set's held-out text",
            "  drover eval runs/base --data data/wiki --json\n"
            "  drover eval runs/sop runs/nsp --data data/wiki --pair-task sop\n"
            "  drover eval runs/student distilbert/distilbert-base-uncased --data data/wiki \\\n"
            "      --teacher google-bert/bert-base-uncased"};
  }

  void Declare(Flags& flags) override {
    flags.Required("MODEL", models_, kModelHelp);
    flags.Required("--data", data_, "A data set with the models' vocabulary");
    flags.Switch("--json", json_, "Print a line of JSON for each model");
    flags.Number<int64_t>("--examples", examples_, 1, int64_t{1} << 40,
                          "The most examples to score");
    flags.Number<int64_t>("--length", length_, 5, 65536,
                          "This and the masking default to the first model's, and the pair task to "
                          "the one that all share");
    flags.Optional("--teacher", teacher_,
                   "A model to measure each one's kl_loss and cosine_loss against");
    flags.Number("--temperature", temperature_, 0.01, 1000.0, "Of kl_loss");
    objective_.Declare(flags);
    hardware_.Declare(flags);
  }

  absl::Status Prefetch() const override {
    EvalRequest unused;
    return FetchAll(unused);
  }

  absl::Status Run() override {
    EvalRequest request;
    request.set_temperature(temperature_);
    request.set_data(data_.string());
    request.set_length(static_cast<int>(length_));
    request.set_examples(examples_);
    request.set_json(json_);
    ASSIGN_OR_RETURN(*request.mutable_objective(), objective_.Get());
    ASSIGN_OR_RETURN(*request.mutable_hardware(), hardware_.Get());
    if (!teacher_.empty() && request.objective().pair_task() != PAIR_TASK_NONE) {
      return BadInput("--teacher and --pair-task exclude each other");
    }
    RETURN_IF_ERROR(FetchAll(request));
    return Exec(WorkerCommand("eval", request));
  }

  absl::Status FetchAll(EvalRequest& request) const {
    const auto fetch = [](const std::string& name, NamedModel& model) -> absl::Status {
      model.set_name(name);
      ASSIGN_OR_RETURN(*model.mutable_path(), FetchModel(name));
      return absl::OkStatus();
    };
    for (const std::string& name : models_) RETURN_IF_ERROR(fetch(name, *request.add_models()));
    return teacher_.empty() ? absl::OkStatus() : fetch(teacher_, *request.mutable_teacher());
  }

  std::vector<std::string> models_;
  std::string teacher_;
  double temperature_ = 1;
  Path data_;
  bool json_ = false;
  int64_t examples_ = EvaluationConfig().examples();
  int64_t length_ = 0;
  ObjectiveFlags objective_;
  HardwareFlags hardware_{"auto"};
};

}  // namespace

std::unique_ptr<Command> EvalCommand() { return std::make_unique<Eval>(); }

}  // namespace drover
