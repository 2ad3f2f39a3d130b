#include "dataloader/task/survey.h"

#include <map>

#include "absl/hash/hash.h"
#include "common/console.h"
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

absl::Status ClassCounter::Add(const Item& item, int64_t count) {
  const auto [entry, is_new] = indices_.try_emplace(item.label(), classes_.size());
  if (is_new) {
    classes_.push_back({item.label(), item.where()});
    name_bytes_ += item.label().size();
  }
  classes_[entry->second].items += count;
  if (classes_.size() > kMaxClasses) {
    return BadInput(
        "%s: there are more than %d classes, which is the limit. Check --label-column, or use "
        "--task regress.",
        item.where(), kMaxClasses);
  }
  if (name_bytes_ <= kMaxClassNameBytes) return absl::OkStatus();
  return BadInput(
      "%s: the names of the classes pass %s in all, which is the limit. Check --label-column, or "
      "shorten them.",
      item.where(), HumanBytes(kMaxClassNameBytes));
}

absl::StatusOr<ItemSurvey> SurveyItems(const ItemStream& items) {
  ItemSurvey survey{.task = items.task, .declared_classes = items.declared_classes};
  for (const std::string& name : items.files) survey.files.push_back({name});
  ClassCounter counter;
  RETURN_IF_ERROR(items.for_each([&](const Item& item) {
    survey.pairs = !item.second_texts().empty();
    if (item.file() < std::ssize(survey.files)) {
      survey.files[item.file()].digest += HashOfTexts(item);
    }
    return item.label().empty() ? absl::OkStatus() : counter.Add(item);
  }));
  Item other;
  other.set_where(ShortList(items.files));
  for (const std::string& label : items.other_labels) {
    other.set_label(label);
    RETURN_IF_ERROR(counter.Add(other, /*count=*/0));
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
