#include "cli/commands.h"
#include "cli/handover.h"
#include "cli/shared_flags.h"

namespace drover {
namespace {

class Eval final : public Command {
  Help help() const override {
    return {"eval", "Score models on a data set's held-out text, with fixed masks",
            "  drover eval runs/base --data data/wiki\n"
            "  drover eval runs/base models/other --data data/wiki --length 128 --masking token "
            "--json"};
  }

  void Declare(Flags& flags) override {
    flags.Required("MODEL", models_, kModelHelp);
    flags.Required("--data", data_, "A data set with the models' vocabulary");
    flags.Switch("--json", json_, "Print a line of JSON for each model");
    flags.Number<int64_t>("--examples", examples_, 1, int64_t{1} << 40,
                          "The most examples to score");
    flags.Number<int64_t>("--length", length_, 5, 65536,
                          "This, the pair task and the masking default to each model's last");
    objective_.Declare(flags);
    hardware_.Declare(flags);
  }

  absl::Status Run() override {
    EvalRequest request;
    request.mutable_models()->Assign(models_.begin(), models_.end());
    request.set_data(data_.string());
    request.set_length(static_cast<int>(length_));
    request.set_examples(examples_);
    request.set_json(json_);
    ASSIGN_OR_RETURN(*request.mutable_objective(), objective_.Get());
    ASSIGN_OR_RETURN(*request.mutable_hardware(), hardware_.Get());
    return Exec(WorkerCommand("eval", request));
  }

  std::vector<std::string> models_;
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
