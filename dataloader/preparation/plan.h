#pragma once

#include <cstdint>
#include <set>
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

  // In reading order. Held-out files come first, so that their copies are known in the rest.
  const std::vector<Path>& files() const { return files_; }
  std::span<const Path> heldout_files() const { return std::span(files_).first(heldout_files_); }

  // Those of the files that are passed over.
  const std::set<Path>& metadata() const { return metadata_; }

  // A part's files are consecutive.
  std::span<const Path> FilesOf(int64_t part) const;
  size_t FirstFileOf(int64_t part) const { return shares_documents() ? 0 : bounds_[part]; }

  // Whether number `file` of the part's files came from --heldout.
  bool IsHeldOut(int64_t part, int64_t file) const {
    return FirstFileOf(part) + file < heldout_files_;
  }

  // Whether each part reads every file and takes its turn at the documents, instead of having files
  // of its own.
  bool shares_documents() const { return bounds_.empty(); }

  // False if an input is a pipe.
  bool can_resume() const { return can_resume_; }

  // Identifies all that decides what the part writes from its files, up to and including number
  // `file`. A finished part has the count of its files there.
  std::string Fingerprint(int64_t part, int64_t file) const;

 private:
  std::string settings_;
  std::vector<Path> files_;
  std::set<Path> metadata_;
  std::vector<std::string> stamps_;  // Of each file: its name, size and time.
  size_t heldout_files_ = 0;
  std::vector<size_t> bounds_;  // Part i reads files [bounds_[i], bounds_[i + 1]).
  bool can_resume_ = true;
};

}  // namespace drover
