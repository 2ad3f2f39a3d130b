#include "dataloader/task/survey.h"

#include <map>

#include "absl/hash/hash.h"
#include "common/console.h"
#include "dataloader/task/label_index.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

uint64_t HashOfTexts(const Item& item) {
  uint64_t hash = absl::HashOf(Trim(item.text()));
  for (const std::string& text : item.second_texts()) hash = absl::HashOf(hash, Trim(text));
  return hash;
}

// Returns the summary of each file, followed by one named `whole_name` for all the files together.
std::vector<FileSummary> FilesAndWhole(const ItemSurvey& survey, const std::string& whole_name) {
  std::vector<FileSummary> parts = survey.files;
  FileSummary whole{whole_name};
  for (const FileSummary& file : parts) whole.digest += file.digest;
  parts.push_back(whole);
  return parts;
}

}  // namespace

absl::Status ClassCounter::Add(const std::string& label, const std::string& where, int64_t count) {
  const auto [entry, is_new] = indices_.try_emplace(label, classes_.size());
  if (is_new) {
    classes_.push_back({label, where});
    name_bytes_ += label.size();
  }
  classes_[entry->second].items += count;
  if (classes_.size() > kMaxClasses) {
    return BadInput(
        "%s: there are more than %d classes, which is the limit. Check --label-column, or use "
        "--task regress.",
        where, kMaxClasses);
  }
  if (name_bytes_ <= kMaxClassNameBytes) return absl::OkStatus();
  return BadInput(
      "%s: the names of the classes pass %s in all, which is the limit. Check --label-column, or "
      "shorten them.",
      where, HumanBytes(kMaxClassNameBytes));
}

std::vector<ClassCount> MergeSpellings(const std::vector<ClassCount>& classes) {
  std::map<std::string, std::map<std::string, int64_t>> spellings;
  std::map<std::string, ClassCount> merged;
  for (const auto& [name, where, items] : classes) {
    const std::string canonical = CanonicalClassName(name);
    ClassCount& whole = merged.try_emplace(canonical, name, where).first->second;
    whole.items += items;
    auto& counts = spellings[canonical];
    if (const int64_t count = counts[name] += items; count > counts[whole.name]) whole.name = name;
  }
  std::vector<ClassCount> result;
  result.reserve(merged.size());
  for (const auto& [canonical, whole] : merged) result.push_back(whole);
  return result;
}

absl::StatusOr<ItemSurvey> SurveyItems(const ItemStream& items) {
  ItemSurvey survey{.task = items.task, .declared_classes = items.declared_classes};
  for (const std::string& name : items.files) survey.files.push_back({name});
  ClassCounter counter;
  RETURN_IF_ERROR(items.for_each([&](const Item& item) -> absl::Status {
    survey.pairs = !item.second_texts().empty();
    survey.scored = item.scored();
    if (item.file() < std::ssize(survey.files)) {
      survey.files[item.file()].digest += HashOfTexts(item);
    }
    for (const std::string& label : item.labels())
      RETURN_IF_ERROR(counter.Add(label, item.where()));
    return item.label().empty() ? absl::OkStatus() : counter.Add(item.label(), item.where());
  }));
  const std::string files = ShortList(items.files);
  for (const std::string& label : items.other_labels) {
    RETURN_IF_ERROR(counter.Add(label, files, /*count=*/0));
  }
  survey.classes = counter.classes();
  return survey;
}

absl::Status CheckDevIsNotTrainedOn(const ItemSurvey& train, const ItemSurvey& dev) {
  std::map<uint64_t, std::string> dev_names;
  for (const auto& [name, digest] : FilesAndWhole(dev, "--dev")) dev_names.emplace(digest, name);
  for (const auto& [name, digest] : FilesAndWhole(train, "--train")) {
    const auto same = dev_names.find(digest);
    if (digest == 0 || same == dev_names.end()) continue;
    return BadInput(
        "%s and %s have the same examples, so the score would mean nothing. Give a --dev that is "
        "not trained on.",
        name, same->second);
  }
  return absl::OkStatus();
}

}  // namespace drover
