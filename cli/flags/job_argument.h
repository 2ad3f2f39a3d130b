// Resolves the JOB argument of a command line: a YAML file, or the name of a built-in recipe.
#pragma once

#include <string>
#include <vector>

#include "common/job/job_file.h"

namespace drover {

inline constexpr const char* kJobHelp = "A YAML job file, or a name that `drover recipe` lists";

// Returns the names of the built-in recipes, sorted.
std::vector<std::string> RecipeNames();

// Returns the recipe's YAML. The error for an unknown name suggests the closest one.
absl::StatusOr<std::string_view> RecipeText(const std::string& name);

// Returns whether `job` is a recipe's name, with or without ".yaml". A local file of that name
// takes precedence over the recipe, but a folder does not.
bool NamesRecipe(const Path& job);

// Parses the recipe or file `job`, and applies the KEY=VALUE `overrides`.
absl::StatusOr<JobFile> LoadJobOrRecipe(const Path& job, const std::vector<std::string>& overrides);

}  // namespace drover
