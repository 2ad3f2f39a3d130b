// Flags that several subcommands take.
#pragma once

#include <memory>
#include <string>

#include "cli/flags/command.h"
#include "common/job/job.pb.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// --tokenizer, and the case and accent settings.
class TokenizerFlags {
 public:
  void Declare(Flags& flags);

  // Downloads it if need be.
  absl::StatusOr<std::unique_ptr<Tokenizer>> Load() const;

  // A path or a hub name.
  const std::string& name() const { return name_; }

 private:
  std::string name_;
  bool cased_ = false;
  bool uncased_ = false;
  bool keep_accents_ = false;
  bool strip_accents_ = false;
};

// --pair-task and --masking.
class ObjectiveFlags {
 public:
  void Declare(Flags& flags);

  // Has only the fields whose flags were given.
  absl::StatusOr<ObjectiveConfig> Get() const;

 private:
  std::string pair_task_;
  std::string masking_;
};

// --device and --precision.
class HardwareFlags {
 public:
  explicit HardwareFlags(std::string precision) : precision_(std::move(precision)) {}

  void Declare(Flags& flags);
  absl::StatusOr<Job> Get() const;

 private:
  std::string device_ = "auto";
  std::string precision_;
};

}  // namespace drover
