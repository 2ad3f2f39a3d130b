// A job as a map from each key's path, such as "phases.0.steps", to its value.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "artifacts/checkpoint/checkpoint.pb.h"
#include "common/status.h"

namespace drover {

using KeyValues = std::map<std::string, std::string>;

// Only the keys that are set, so that a preset can still supply the others.
KeyValues GivenValues(const Job& job);

// The inverse. A key with an empty value is left unset.
absl::StatusOr<Job> JobFromValues(const KeyValues& values);

// The keys whose values differ, with defaults filled in.
std::vector<KeyChange> ChangesBetween(const Job& before, const Job& after);

// Whether Drover adds to this key by itself, at a rollback or when a finished run is made longer.
bool IsKeptByRun(const std::string& key);

// "seed changes from 1 to 2".
std::string Describe(const KeyChange& change);

}  // namespace drover
