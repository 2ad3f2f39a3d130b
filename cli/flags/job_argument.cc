#include "cli/flags/job_argument.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/job/job_values.h"
#include "configs/recipes.h"

namespace drover {
namespace {

std::string NameWithoutExtension(std::string_view name) {
  return std::string(absl::StripSuffix(name, ".yaml"));
}

std::string_view TextIfAny(std::string_view name) {
  return RecipeFile(NameWithoutExtension(name) + ".yaml");
}

}  // namespace

std::vector<std::string> RecipeNames() {
  std::vector<std::string> names;
  for (const std::string_view file : RecipeFileNames()) names.push_back(NameWithoutExtension(file));
  std::ranges::sort(names);
  return names;
}

absl::StatusOr<std::string_view> RecipeText(const std::string& name) {
  if (const std::string_view text = TextIfAny(name); !text.empty()) return text;
  return BadInput("there is no recipe '%s'. Did you mean '%s'? See: drover recipe", name,
                  ClosestMatch(name, RecipeNames()));
}

bool NamesRecipe(const Path& job) {
  // A folder does not hide a recipe, because a run directory is often named after its recipe.
  return !TextIfAny(job.string()).empty() && (!Exists(job) || IsFolder(job));
}

absl::StatusOr<JobFile> LoadJobOrRecipe(const Path& job,
                                        const std::vector<std::string>& overrides) {
  if (NamesRecipe(job)) {
    return ParseJob(TextIfAny(job.string()), "recipe " + NameWithoutExtension(job.string()),
                    overrides);
  }
  if (!Exists(job) && !job.has_parent_path() && !job.has_extension()) {
    return BadInput("%s is no file, and %s", job.string(),
                    RecipeText(job.string()).status().message());
  }
  return LoadJob(job, overrides);
}

}  // namespace drover
