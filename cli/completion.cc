// `drover completion`: prints a bash completion script, generated from the commands' own flags.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/commands.h"
#include "cli/flags/job_argument.h"
#include "dataloader/task/tasks.h"

namespace drover {
namespace {

constexpr std::string_view kScript = R"(_drover() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
  local command=${COMP_WORDS[1]} choices='' i
  for ((i = 2; i < COMP_CWORD - 1; i++)); do
    [[ ${COMP_WORDS[i]} == --command ]] && command=${COMP_WORDS[i + 1]}
  done
  if [[ $COMP_CWORD -eq 1 || $before == --command ]]; then
    choices='@COMMANDS@ --help --version'
  elif [[ $word == -* ]]; then
    case $command in
@FLAGS@    esac
  else
    case $before in
      --task) choices='@TASKS@' ;;
      plan | recipe | submit | train) choices='@RECIPES@' ;;
    esac
  fi
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _drover drover
)";

class Completion final : public Command {
  Help help() const override {
    return {"completion", "Print a script that completes commands, flags and recipes in bash",
            "  source <(drover completion)\n"
            "  autoload bashcompinit && bashcompinit && source <(drover completion)    # in zsh"};
  }

  void Declare(Flags& /*flags*/) override {}

  absl::Status Run() override {
    std::vector<std::string> names;
    std::string flags;
    for (const auto& command : AllCommands()) {
      names.push_back(command->help().name);
      absl::StrAppendFormat(&flags, "      %s) choices='%s' ;;\n", names.back(),
                            absl::StrJoin(FlagNames(*command), " "));
    }
    absl::PrintF("%s", absl::StrReplaceAll(
                           kScript, {{"@COMMANDS@", absl::StrJoin(names, " ")},
                                     {"@FLAGS@", flags},
                                     {"@TASKS@", absl::StrReplaceAll(TaskNames(), {{",", ""}})},
                                     {"@RECIPES@", absl::StrJoin(RecipeNames(), " ")}}));
    return absl::OkStatus();
  }
};

}  // namespace

std::unique_ptr<Command> CompletionCommand() { return std::make_unique<Completion>(); }

}  // namespace drover
