// The entry point of `drover`, which parses the command line and runs one subcommand.
#include <cstdio>
#include <cstdlib>

#include "cli/commands.h"
#include "cluster/launch/installation.h"
#include "common/out_of_memory.h"

namespace drover {

Commands AllCommands() {
  Commands commands;
  for (const auto make :
       {DemoCommand,     VocabCommand,  PrepareCommand,   TokenizeCommand,  InspectCommand,
        PlanCommand,     TrainCommand,  ResumeCommand,    ForkCommand,      SweepCommand,
        SubmitCommand,   StatusCommand, DashboardCommand, SaveCommand,      StopCommand,
        RollbackCommand, ExportCommand, FinetuneCommand,  EvalCommand,      PredictCommand,
        FillMaskCommand, DoctorCommand, RecipeCommand,    CompletionCommand}) {
    commands.push_back(make());
  }
  return commands;
}

}  // namespace drover

int main(int argc, char** argv) {
  drover::ExitWhenOutOfMemory("Give the command more (ulimit -v, Slurm's --mem), or less input.");
  drover::AnnounceBundledPrefix();
  const drover::Commands commands = drover::AllCommands();
  const absl::StatusOr<drover::Command*> chosen =
      ParseCommandLine(commands, {argv + 1, argv + argc});
  const int code = drover::PrintAndGetExitCode(chosen.ok() && *chosen != nullptr ? (*chosen)->Run()
                                                                                 : chosen.status());
  // Exit without destroying static objects, which a dashboard thread that is still serving a slow
  // client may be using.
  std::fflush(nullptr);
  std::_Exit(code);
}
