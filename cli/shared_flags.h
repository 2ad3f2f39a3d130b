// Flags that several subcommands take.
#pragma once

#include <string>

#include "cli/command.h"
#include "common/job.pb.h"
#include "dataloader/text/corpus.h"

namespace drover {

inline constexpr const char* kModelHelp = "A run directory, a Hugging Face folder or a hub name";
inline constexpr const char* kTokenizerHelp =
    "A vocab.txt, SentencePiece model or tokenizer.json; a folder with one, a data set or a run; "
    "or a hub name";

void DeclareCorpus(Flags& flags, Corpus& corpus);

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
