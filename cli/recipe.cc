// `drover recipe`: lists or prints the job files that are built into Drover.
#include "absl/strings/strip.h"
#include "cli/commands.h"
#include "cli/flags/job_argument.h"

namespace drover {
namespace {

// Returns the first sentence of the comment that every recipe opens with.
std::string_view Summary(std::string_view text) {
  text = absl::StripPrefix(text, "# ");
  return text.substr(0, text.find_first_of(".:\n"));
}

class Recipe final : public Command {
  Help help() const override {
    return {"recipe", "List the jobs that come with Drover, or print one to edit",
            "  drover recipe\n"
            "  drover recipe albert-base > job.yaml"};
  }

  void Declare(Flags& flags) override { flags.Optional("NAME", name_, "The recipe to print"); }

  absl::Status Run() override {
    if (!name_.empty()) {
      ASSIGN_OR_RETURN(const std::string_view text, RecipeText(name_));
      absl::PrintF("%s", text);
      return absl::OkStatus();
    }
    for (const std::string& name : RecipeNames()) {
      ASSIGN_OR_RETURN(const std::string_view text, RecipeText(name));
      absl::PrintF("%-24s%s\n", name, Summary(text));
    }
    return absl::OkStatus();
  }

  std::string name_;
};

}  // namespace

std::unique_ptr<Command> RecipeCommand() { return std::make_unique<Recipe>(); }

}  // namespace drover
