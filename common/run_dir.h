#pragma once

#include <cstdint>
#include <string>

#include "common/files.h"

namespace drover {

// The layout of a run directory, which is a run's only durable state.
class RunDir {
 public:
  explicit RunDir(Path root) : root_(std::move(root)) {}

  // Whether `drover train` has set this folder up.
  bool exists() const { return IsFolder(attempts()); }

  const Path& root() const { return root_; }
  Path job() const { return root_ / "job.yaml"; }
  Path metrics() const { return root_ / "metrics.jsonl"; }
  Path tokenizer() const { return root_ / "tokenizer"; }
  Path logs() const { return root_ / "logs"; }
  Path attempts() const { return root_ / "attempts"; }
  Path checkpoints() const { return root_ / "checkpoints"; }

  Path attempt(int number) const { return attempts() / (std::to_string(number) + ".json"); }

  Path log(int attempt, const std::string& name) const {
    return logs() / ("attempt-" + std::to_string(attempt) + "." + name);
  }

  Path checkpoint(int64_t step) const { return checkpoints() / ("step-" + std::to_string(step)); }

  // Where workers write a checkpoint that is not yet published.
  Path partial_checkpoint(int64_t step, int attempt) const {
    return checkpoint(step).concat(".partial-" + std::to_string(attempt));
  }

 private:
  Path root_;
};

}  // namespace drover
