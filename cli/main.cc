#include "cli/commands.h"

int main(int argc, char** argv) {
  using namespace drover;  // NOLINT(google-build-using-namespace)
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make :
       {DemoCommand, VocabCommand, PrepareCommand, TokenizeCommand, InspectCommand, TrainCommand,
        ExportCommand, EvalCommand, FillMaskCommand}) {
    commands.push_back(make());
  }
  return RunCommandLine(commands, {argv + 1, argv + argc});
}
