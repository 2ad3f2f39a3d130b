// Finds a question's answer in its passage. Published sets often give an offset that is a few
// characters off, because it counts bytes or UTF-16 units, or because the passage was edited.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "dataloader/task/items.pb.h"

namespace drover {

// The key under which questions are counted if LocateAnswer finds none of their answers.
inline constexpr const char* kQuestionsLeftOut = "questions_whose_answer_is_not_in_the_passage";

// Counts the answers that were not at their offset, but elsewhere in their passage.
struct MovedAnswers {
  int64_t count = 0;
  int64_t farthest = 0;  // The longest move, in characters.
};

// Returns the occurrence of `text` in `passage` that is nearest to the character offset `start`, or
// the earlier of two that are equally near. Adds it to `moved` if it is not at `start`. Returns
// nullopt if `text` is blank or does not occur.
std::optional<Answer> LocateAnswer(std::string_view text, int64_t start, std::string_view passage,
                                   MovedAnswers& moved);

}  // namespace drover
