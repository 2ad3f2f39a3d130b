#include "dataloader/task/tag_scheme.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/console.h"
#include "dataloader/formats/numbers.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/task/label_index.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// The values of Tag::place, beside B, I, E and S.
constexpr char kOutside = 'O';
constexpr char kPlain = 'P';

// The type of the entities that tags without one mark.
constexpr const char* kUntyped = "entity";

struct Tag {
  char place;
  std::string type;
};

// Returns the place that `letter` stands for in BIOES, BILOU or BMES, or kPlain if none.
char PlaceOf(char letter) {
  constexpr std::string_view kLetters = "BIESLUM";
  constexpr std::string_view kPlaces = "BIESESI";
  const size_t index = kLetters.find(absl::ascii_toupper(letter));
  return index == std::string_view::npos ? kPlain : kPlaces[index];
}

bool IsOutside(std::string_view tag) { return absl::EqualsIgnoreCase(tag, kOutsideTag); }

Tag Parse(const std::string& tag, bool is_untyped) {
  if (IsOutside(tag)) return {kOutside, ""};
  if (is_untyped && tag.size() == 1) return {PlaceOf(tag[0]), kUntyped};
  if (tag.size() < 3) return {kPlain, tag};
  if ((tag[1] == '-' || tag[1] == '_') && PlaceOf(tag[0]) != kPlain) {
    return {PlaceOf(tag[0]), tag.substr(2)};
  }
  if (tag[tag.size() - 2] == '-' && absl::StrContains("BI", tag.back())) {
    return {tag.back(), tag.substr(0, tag.size() - 2)};
  }
  return {kPlain, tag};
}

bool AreUntyped(const std::vector<std::string>& tags) {
  return std::ranges::count(tags, "B") > 0 && std::ranges::all_of(tags, [](const std::string& tag) {
           return IsOutside(tag) || (tag.size() == 1 && PlaceOf(tag[0]) != kPlain);
         });
}

// Returns an error if some of `found` have a letter for their place, and others do not.
absl::Status CheckOneKind(const std::vector<ClassCount>& found, bool is_untyped) {
  const ClassCount* plain = nullptr;
  const ClassCount* placed = nullptr;
  for (const ClassCount& tag : found) {
    const char place = Parse(tag.name, is_untyped).place;
    const ClassCount*& commonest = place == kPlain ? plain : placed;
    if (place != kOutside && (commonest == nullptr || tag.items > commonest->items))
      commonest = &tag;
  }
  if (plain == nullptr || placed == nullptr) return absl::OkStatus();
  const auto [rare, usual] =
      plain->items <= placed->items ? std::pair(plain, placed) : std::pair(placed, plain);
  return BadInput(
      "%s: the sentence has the tag %s, but the others are like %s. Either all tags but O must "
      "start as B- and I- do, or none. Correct it.",
      rare->where, Excerpt(rare->name), Excerpt(usual->name));
}

}  // namespace

TagScheme::TagScheme(std::vector<std::string> tags)
    : tags_(std::move(tags)), is_untyped_(AreUntyped(tags_)) {
  for (int output = 0; output < std::ssize(tags_); ++output) {
    const auto [place, type] = Parse(tags_[output], is_untyped_);
    const std::string canonical = CanonicalClassName(type);
    if (place != kOutside && spellings_.emplace(canonical, type).second) types_.push_back(type);
    outputs_.emplace(std::pair(canonical, place), output);
  }
}

std::vector<Entity> TagScheme::Entities(std::span<const std::string> tags) const {
  const char plain_place = outputs_.contains({"", kOutside}) ? 'I' : 'S';
  std::vector<Entity> entities;
  bool is_open = false;  // Whether the next word may join the last entity.
  for (int64_t word = 0; word < std::ssize(tags); ++word) {
    auto [place, type] = Parse(tags[word], is_untyped_ || spellings_.contains(kUntyped));
    if (place == kOutside) {
      is_open = false;
      continue;
    }
    if (place == kPlain) place = plain_place;
    if (const auto own = spellings_.find(CanonicalClassName(type)); own != spellings_.end()) {
      type = own->second;
    }
    if (is_open && (place == 'I' || place == 'E') && entities.back().type == type) {
      entities.back().words.end = word + 1;
    } else {
      entities.push_back({type, {word, word + 1}});
    }
    is_open = place == 'B' || place == 'I';
  }
  return entities;
}

int TagScheme::OutputFor(std::string_view places, const std::string& type) const {
  const std::string canonical = CanonicalClassName(type);
  for (const char place : places) {
    if (const auto found = outputs_.find({canonical, place}); found != outputs_.end()) {
      return found->second;
    }
  }
  return -1;
}

std::vector<int> TagScheme::Outputs(std::span<const Entity> entities, int64_t count) const {
  std::vector<int> outputs(count, OutputFor({&kOutside, 1}, ""));
  for (const auto& [type, words] : entities) {
    for (int64_t word = words.begin; word < words.end; ++word) {
      const bool is_last = word + 1 == words.end;
      // The letters are the places to try in order, since a model may lack S, E or B.
      outputs[word] = word == words.begin ? OutputFor(is_last ? "SBIPE" : "BIPSE", type)
                                          : OutputFor(is_last ? "EIPBS" : "IPBES", type);
    }
  }
  return outputs;
}

absl::Status TagScheme::Check(const std::string& tag, std::string_view where) const {
  const std::string type = Parse(tag, is_untyped_ || spellings_.contains(kUntyped)).type;
  if (OutputFor("OBIESP", type) >= 0) return absl::OkStatus();
  return BadInput(
      "%s: the sentence has the tag %s, which was not seen in training. The model has: %s. Correct "
      "it%s.",
      where, Excerpt(tag), ListFields(tags_),
      ParseNumber(tag) ? ", or give --label-names with the tag that each number stands for" : "");
}

absl::StatusOr<std::vector<std::string>> ChooseTags(const std::vector<ClassCount>& found,
                                                    const std::vector<std::string>& declared) {
  std::vector<std::string> names;
  std::ranges::transform(found, std::back_inserter(names), &ClassCount::name);
  if (std::ranges::all_of(names, [](auto& name) { return ParseNumber(name).has_value(); })) {
    return BadInput(
        "%s: the tags are numbers, which do not tell where an entity starts. Give --label-names "
        "with the tag that each stands for, such as O,B-PER,I-PER.",
        found[0].where);
  }
  const bool is_untyped = AreUntyped(names);
  RETURN_IF_ERROR(CheckOneKind(found, is_untyped));

  bool is_plain = false;
  std::vector<ClassCount> types;
  for (const ClassCount& tag : found) {
    const auto [place, type] = Parse(tag.name, is_untyped);
    is_plain |= place == kPlain;
    if (place != kOutside) types.push_back({type, tag.where, tag.items});
  }
  types = MergeSpellings(types);
  if (types.empty()) {
    return BadInput("%s: every tag is O. Training needs entities; check --label-column.",
                    found[0].where);
  }
  std::ranges::sort(types, {}, &ClassCount::name);
  std::vector<std::string> shown;
  std::vector<std::string> ordered = TagScheme(declared).types();
  for (const auto& [name, where, words] : types) {
    shown.push_back(absl::StrCat(Excerpt(name), " (", WithCommas(words), ")"));
    ordered.push_back(name);
  }
  Say("%d %s, with their numbers of words: %s", types.size(), is_plain ? "tags" : "entity types",
      ShortList(shown));

  std::vector<std::string> tags;
  if (!is_plain || std::ranges::any_of(names, IsOutside)) tags.emplace_back(kOutsideTag);
  std::set<std::string> seen;
  for (const std::string& type : ordered) {
    if (!seen.insert(CanonicalClassName(type)).second) continue;
    tags.push_back(is_plain ? type : "B-" + type);
    if (!is_plain) tags.push_back("I-" + type);
  }
  return tags;
}

}  // namespace drover
