#include "dataloader/formats/split_names.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace drover {
namespace {

constexpr auto kTrainingWords = std::to_array<std::string_view>({"train", "training", "trainset"});
constexpr auto kEvaluationWords = std::to_array<std::string_view>(
    {"test", "testing", "testset", "dev", "devset", "development", "val", "valid", "validation",
     "eval", "evaluation", "heldout", "holdout"});

constexpr size_t kMaxFilesPerSplitFile = 10;

// The first training path and the first evaluation path among those that have the same text before
// the word that names the split.
struct Splits {
  Path training;
  Path evaluation;
};

absl::Status SeveralSplits(const Path& folder, const Path& one, const Path& another) {
  return BadInput(
      "%s holds several splits, such as %s and %s. Name the files of one split instead of the "
      "folder.",
      folder.string(), one.string(), another.string());
}

// Each subfolder of a DatasetDict that `datasets` saved is a split, whatever its name.
absl::Status CheckOneSavedSplit(const Path& folder, std::span<const Path> files) {
  if (!Exists(folder / "dataset_dict.json")) return absl::OkStatus();
  Path first;
  for (const Path& file : files) {
    if (file.extension() != ".arrow") continue;
    if (first.empty()) first = file.parent_path();
    if (file.parent_path() != first) return SeveralSplits(folder, first, file.parent_path());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckOneSplit(const Path& folder, std::span<const Path> files) {
  const std::string root = (folder / "").string();
  std::map<std::string, Splits> by_prefix;
  const Splits* clash = nullptr;
  size_t named_for_a_split = 0;
  for (const Path& file : files) {
    bool has_word = false;
    if (!file.string().starts_with(root)) continue;
    const std::string name = absl::AsciiStrToLower(file.string().substr(root.size()));
    std::string letters = name;
    std::ranges::replace_if(letters, [](char c) { return !absl::ascii_isalpha(c); }, ' ');
    for (const std::string_view word : absl::StrSplit(letters, ' ', absl::SkipEmpty())) {
      const bool trains = std::ranges::count(kTrainingWords, word) > 0;
      if (!trains && std::ranges::count(kEvaluationWords, word) == 0) continue;
      const size_t start = word.data() - letters.data();
      Splits& splits = by_prefix[name.substr(0, start)];
      Path& first = trains ? splits.training : splits.evaluation;
      const size_t end = std::min(name.find('/', start), name.size());
      if (first.empty()) first = file.string().substr(0, root.size() + end);
      if (clash == nullptr && !splits.training.empty() && !splits.evaluation.empty())
        clash = &splits;
      has_word = true;
    }
    named_for_a_split += has_word ? 1 : 0;
  }
  // In a folder of many articles named by their titles, a few have words such as "train" and "test"
  // by chance. So accept a folder in which under a tenth of the files have them.
  if (clash == nullptr || kMaxFilesPerSplitFile * named_for_a_split < files.size())
    return CheckOneSavedSplit(folder, files);
  return SeveralSplits(folder, clash->training, clash->evaluation);
}

}  // namespace drover
