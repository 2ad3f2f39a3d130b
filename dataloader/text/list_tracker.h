// Finds the items of a list that runs on within a paragraph, as in "1. Dig 2. Sow 3. Water".
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace drover {

// Follows the list markers of one paragraph. A marker is a bullet, or a number, letter or Roman
// numeral written like "2.", "2)", "2.)" or "(2)", or both. Whitespace must follow it.
class ListTracker {
 public:
  // Must be called at the start of each sentence, with the rest of the paragraph. Returns the bytes
  // of the marker that starts the sentence and of the whitespace after it, or 0 if there is none.
  size_t StartSentence(std::string_view text);

  // Returns whether `text` begins with the marker that comes next in the current list, or with the
  // first marker of a new list.
  bool BeginsWithItem(std::string_view text) const;

  // Returns whether the item `sentence`, which has no full stop, ends where `rest` begins.
  bool EndsItem(std::string_view sentence, std::string_view rest) const;

 private:
  bool BeginsWithNextMarker(std::string_view text) const;

  std::string next_marker_;  // Empty until the paragraph has had a marker.
  bool item_is_lowercase_ = false;
};

// Returns whether `text` begins with the first item of a list, in upper case, and has the second
// item's marker soon after.
bool BeginsWithList(std::string_view text);

}  // namespace drover
