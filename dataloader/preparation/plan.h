// Divides the input files of `drover prepare` among its parts.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "dataloader/preparation/options.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// Lists the input files and decides which part reads which of them. Every part computes the same
// plan independently, so the parts need not communicate.
class PreparePlan {
 public:
  // Returns an error if an input is missing, or cannot be used with these options.
  static absl::StatusOr<PreparePlan> Make(const PrepareOptions& options,
                                          const Tokenizer& tokenizer);

  // All input files, in reading order. The --heldout files come first, so that copies of their text
  // can be recognised in the training files.
  const std::vector<Path>& files() const { return files_; }
  std::span<const Path> heldout_files() const { return std::span(files_).first(heldout_files_); }

  // The subset of files() that holds metadata and no text. The reader skips these.
  const std::set<Path>& metadata() const { return metadata_; }

  // Returns the files that `part` reads, which are consecutive in files(), and the index there of
  // the first of them.
  std::span<const Path> FilesOf(int64_t part) const;
  size_t FirstFileOf(int64_t part) const { return interleaves_documents() ? 0 : bounds_[part]; }

  // Returns whether FilesOf(part)[file] was given with --heldout.
  bool IsHeldOut(int64_t part, int64_t file) const {
    return FirstFileOf(part) + file < heldout_files_;
  }

  // True if every part reads all files and takes every Nth document, instead of having files of its
  // own. That is needed for --deduplicate, and when there are fewer files than parts.
  bool interleaves_documents() const { return bounds_.empty(); }

  // False if an input is a pipe or standard input, which cannot be read a second time.
  bool can_resume() const { return can_resume_; }

  // Returns a hash of everything that determines what `part` writes from its files up to and
  // including number `file`: the settings, and those files' names, sizes and modification times.
  // For a finished part, pass the number of its files as `file`.
  std::string Fingerprint(int64_t part, int64_t file) const;

 private:
  std::string settings_;  // The options that affect the output, as one string.
  std::vector<Path> files_;
  std::set<Path> metadata_;
  std::vector<std::string> stamps_;  // Each file's name, size and modification time.
  size_t heldout_files_ = 0;
  std::vector<size_t> bounds_;  // Part i reads files [bounds_[i], bounds_[i + 1]).
  bool can_resume_ = true;
};

}  // namespace drover
