#include "dataloader/task/labelled_files.h"

#include <set>

#include "common/console.h"
#include "dataloader/formats/corpus.h"
#include "dataloader/formats/split_names.h"
#include "dataloader/formats/text_file.h"

namespace drover {

absl::StatusOr<LabelledFiles> ListLabelledFiles(const Path& input,
                                                std::span<const Path> dev_files) {
  LabelledFiles set{.input = input};
  ASSIGN_OR_RETURN(set.files, ListCorpusFiles({input}));
  const std::set<Path> metadata = MetadataAmong(set.files, {input});
  set.metadata_files = std::ssize(metadata);
  std::erase_if(set.files, [&](const Path& file) { return metadata.contains(file); });
  std::set<Path> dev;
  for (const Path& file : dev_files) dev.insert(Absolute(file));
  const size_t left_out =
      std::erase_if(set.files, [&](const Path& file) { return dev.contains(Absolute(file)); });
  if (left_out > 0 && set.files.empty()) {
    return BadInput(
        "--train and --dev have the same examples, those of %s, so the score would mean nothing. "
        "Move some of them into a file of their own, and give that as --dev.",
        input.string());
  }
  if (left_out > 0) Say("%s: training leaves out the files of --dev: %d", input.string(), left_out);
  RETURN_IF_ERROR(CheckOneSplit(input, set.files));
  return set;
}

absl::Status CheckTextSize(const LabelledFiles& set, const ReadOptions& options) {
  int64_t bytes = 0;
  int64_t lines = 0;
  for (const Path& path : set.files) {
    // Reading a pipe here would consume it. ReadRecords reports the error for it later.
    if (std::error_code error; !std::filesystem::is_regular_file(path, error)) continue;
    ASSIGN_OR_RETURN(TextFile file, TextFile::Open(path, options, Expansion::kLimited));
    if (IsColumnar(file.format())) continue;
    LineReader& reader = file.lines();
    RETURN_IF_ERROR(reader.ForEach([&] {
      bytes += std::ssize(reader.text()) + 1;
      const bool fits = bytes <= kMaxLabelledBytes && ++lines <= kMaxLabelledLines;
      return fits ? absl::OkStatus() : TooLargeSet(reader.where());
    }));
  }
  return absl::OkStatus();
}

absl::Status TooLargeSet(std::string_view where) {
  return BadInput(
      "%s: the labelled set passes %s or %s lines here, which is the limit. Give a part of it.",
      where, HumanBytes(kMaxLabelledBytes), WithCommas(kMaxLabelledLines));
}

}  // namespace drover
