#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dataloader/preparation/options.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// Which part reads which files. Every part works out the same plan by itself.
class Plan {
 public:
  // Refuses inputs that are missing, or that do not go with the options.
  static absl::StatusOr<Plan> Make(const PrepareOptions& options, const Tokenizer& tokenizer);

  // Held-out files come first, so that it is a duplicate's training copy that goes.
  std::span<const Path> FilesOf(int64_t part) const;
  bool IsHeldOut(const Path& of_files) const { return &of_files < files_.data() + heldout_files_; }
  size_t file_count() const { return files_.size(); }

  // Each part then reads every file, and takes its turn at the documents.
  bool shares_documents() const { return bounds_.empty(); }

  // No input is a pipe.
  bool can_resume() const { return can_resume_; }

  // Of all that decides what the part writes from its files up to and including number `file`.
  std::string Fingerprint(int64_t part, int64_t file) const;

 private:
  std::string settings_;
  std::vector<Path> files_;
  std::vector<std::string> stamps_;  // Of each file: its name, size and time.
  size_t heldout_files_ = 0;
  std::vector<size_t> bounds_;  // Of the parts' files.
  bool can_resume_ = true;
};

}  // namespace drover
