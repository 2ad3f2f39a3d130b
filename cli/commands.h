// The subcommands of `drover`.
#pragma once

#include <memory>

#include "cli/flags/command.h"

namespace drover {

// Returns every subcommand, in the order that --help lists them.
Commands AllCommands();

// Each of these is defined in the file named after its subcommand, such as cli/fill_mask.cc.
std::unique_ptr<Command> CompletionCommand();
std::unique_ptr<Command> DashboardCommand();
std::unique_ptr<Command> DemoCommand();
std::unique_ptr<Command> DoctorCommand();
std::unique_ptr<Command> EvalCommand();
std::unique_ptr<Command> ExportCommand();
std::unique_ptr<Command> FillMaskCommand();
std::unique_ptr<Command> FinetuneCommand();
std::unique_ptr<Command> ForkCommand();
std::unique_ptr<Command> InspectCommand();
std::unique_ptr<Command> PlanCommand();
std::unique_ptr<Command> PredictCommand();
std::unique_ptr<Command> PrepareCommand();
std::unique_ptr<Command> RecipeCommand();
std::unique_ptr<Command> ResumeCommand();  // In train.cc.
std::unique_ptr<Command> RollbackCommand();
std::unique_ptr<Command> SaveCommand();
std::unique_ptr<Command> StatusCommand();
std::unique_ptr<Command> StopCommand();
std::unique_ptr<Command> SubmitCommand();
std::unique_ptr<Command> SweepCommand();
std::unique_ptr<Command> TokenizeCommand();
std::unique_ptr<Command> TrainCommand();
std::unique_ptr<Command> VocabCommand();

}  // namespace drover
