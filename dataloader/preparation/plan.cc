#include "dataloader/preparation/plan.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "dataloader/formats/megatron.h"

namespace drover {
namespace {

namespace fs = std::filesystem;

// Divides files with the given `sizes` into `parts` consecutive runs of about equal bytes, each
// with at least one file. Returns the `parts` + 1 boundaries of the runs.
std::vector<size_t> PartitionBySize(const std::vector<int64_t>& sizes, int64_t parts) {
  const auto total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  std::vector<size_t> bounds = {0};
  double taken = 0;
  for (int64_t part = 1; part < parts; ++part) {
    size_t end = bounds.back();
    const double due = total * static_cast<double>(part) / static_cast<double>(parts);
    do {
      taken += static_cast<double>(sizes[end++]);
    } while (end + (parts - part) < sizes.size() &&
             taken + (static_cast<double>(sizes[end]) / 2) < due);
    bounds.push_back(end);
  }
  bounds.push_back(sizes.size());
  return bounds;
}

// Returns the name, size and modification time of `file`.
std::string StampOf(const Path& file) {
  std::error_code error;
  const auto time = fs::last_write_time(file, error).time_since_epoch();
  return absl::StrCat(Absolute(file).string(), " ", SizeIfKnown(file), " ", time.count());
}

}  // namespace

absl::StatusOr<PreparePlan> PreparePlan::Make(const PrepareOptions& options,
                                              const Tokenizer& tokenizer) {
  std::vector<Path> inputs = options.heldout;
  inputs.insert(inputs.end(), options.corpus.inputs.begin(), options.corpus.inputs.end());
  PreparePlan plan;
  ASSIGN_OR_RETURN(plan.files_, ListCorpusFiles(inputs));
  ASSIGN_OR_RETURN(const std::vector<Path> heldout, ListCorpusFiles(options.heldout));
  RETURN_IF_ERROR(CheckOutsideCorpus(options.out, inputs));
  RETURN_IF_ERROR(CheckEachIsOneSplit(inputs));
  plan.heldout_files_ = heldout.size();
  plan.metadata_ = MetadataAmong(plan.files_, inputs, options.corpus.reading.format);

  std::vector<int64_t> sizes;
  for (const Path& file : plan.files_) {
    std::error_code error;
    plan.can_resume_ &= file != kStandardInput && fs::is_regular_file(file, error);
    sizes.push_back(SizeIfKnown(file));
    plan.stamps_.push_back(absl::StrCat(StampOf(file),
                                        IsMegatronData(file) ? StampOf(MegatronIndexOf(file)) : "",
                                        plan.metadata_.contains(file) ? " metadata" : ""));
  }
  if (options.parts > 1 && !plan.can_resume_) {
    return BadInput("--parts cannot divide standard input or a pipe. Save the text to a file.");
  }
  if (options.parts == 1 || (!options.deduplicate && std::ssize(sizes) >= options.parts)) {
    plan.bounds_ = PartitionBySize(sizes, options.parts);
  }
  // --skip-bad is deliberately not part of the fingerprint, so that a user can add it after an
  // error and resume.
  const ReadOptions& reading = options.corpus.reading;
  plan.settings_ = absl::StrFormat(
      "%s %d %s %s %d %d %d %d %a %d %d %d %d", tokenizer.fingerprint(),
      static_cast<int>(reading.format), reading.encoding, reading.text_field, reading.separator,
      reading.no_quotes, static_cast<int>(reading.totals), heldout.size(), options.heldout_fraction,
      options.deduplicate, options.shard_tokens, options.parts, plan.interleaves_documents());
  // Each part drops copies of all the held-out text, so its output depends on every held-out file.
  for (size_t i = 0; i < heldout.size(); ++i) plan.settings_ += plan.stamps_[i];
  return plan;
}

std::span<const Path> PreparePlan::FilesOf(int64_t part) const {
  if (interleaves_documents()) return files_;
  return std::span(files_).subspan(bounds_[part], bounds_[part + 1] - bounds_[part]);
}

std::string PreparePlan::Fingerprint(int64_t part, int64_t file) const {
  const std::span<const Path> files = FilesOf(part);
  Checksum checksum;
  checksum.Update(settings_);
  checksum.Update(file < std::ssize(files) ? "begun" : "done");
  for (const std::string& stamp :
       std::span(stamps_).subspan(FirstFileOf(part), std::min<size_t>(file + 1, files.size()))) {
    checksum.Update(stamp);
  }
  return checksum.Hex();
}

}  // namespace drover
