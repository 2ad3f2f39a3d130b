// Converts between the tags of words and the entities that they mark.
//
// A tag is O, for a word outside any entity, or a type with a letter for the word's place in its
// entity: B-PER begins one, I-PER is inside, E-PER ends one, and S-PER is a single word. IOB1, IOB2
// and BIOES all read alike under seqeval's rules. A plain tag, such as NOUN, has no letter.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/ranges.h"
#include "dataloader/task/survey.h"

namespace drover {

inline constexpr const char* kOutsideTag = "O";

struct Entity {
  std::string type;
  Range words;
};

// The tags of one model.
class TagScheme {
 public:
  // `tags` are the names of the model's outputs.
  explicit TagScheme(std::vector<std::string> tags);

  // Returns the entities that `tags`, one for each word, mark. A type that the model has gets its
  // spelling. Neighbours with the same plain tag are one entity only if the model has an O.
  std::vector<Entity> Entities(std::span<const std::string> tags) const;

  // Returns the model's output for each of `count` words, among which are `entities`.
  std::vector<int> Outputs(std::span<const Entity> entities, int64_t count) const;

  // Returns an error, which begins with `where`, if the model cannot express `tag`.
  absl::Status Check(const std::string& tag, std::string_view where) const;

  // The types of the model's entities, in the order of its outputs.
  const std::vector<std::string>& types() const { return types_; }

 private:
  // Returns the output for the first of the letters `places` that the model has for `type`.
  int OutputFor(std::string_view places, const std::string& type) const;

  std::vector<std::string> tags_;
  bool is_untyped_;  // Whether the tags are only letters, such as B, I and O.
  std::vector<std::string> types_;
  // These two are keyed by a type's canonical name.
  std::map<std::string, std::string> spellings_;
  std::map<std::pair<std::string, char>, int> outputs_;
};

// Returns the outputs of a new model for a set with the tags `found`: O, and B- and I- for each
// type, or else the plain tags. Types that the `declared` tags have keep that order. It is an error
// if the set mixes both kinds of tag, or has only numbers.
absl::StatusOr<std::vector<std::string>> ChooseTags(const std::vector<ClassCount>& found,
                                                    const std::vector<std::string>& declared);

}  // namespace drover
