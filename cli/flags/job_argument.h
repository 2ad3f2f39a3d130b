// The JOB of a command line: a file, or the name of a recipe that comes with Drover.
#pragma once

#include <string>
#include <vector>

#include "common/job/job_file.h"

namespace drover {

inline constexpr const char* kJobHelp = "A YAML job file, or a name that `drover recipe` lists";

std::vector<std::string> RecipeNames();

// The YAML. An error names the nearest recipe.
absl::StatusOr<std::string_view> RecipeText(const std::string& name);

// A bare name, with or without ".yaml", that no file here has.
bool NamesRecipe(const Path& job);

absl::StatusOr<JobFile> LoadJobOrRecipe(const Path& job, const std::vector<std::string>& overrides);

}  // namespace drover
