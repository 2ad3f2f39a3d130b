// The interface between a task's files and a head's examples. Each kind of head implements it in a
// file of its own, such as span_reader.cc, and is listed in the registry in task_reader.cc.
//
// A Record is a row of a file. Parsing it gives Items, which are examples as text. Encoding an Item
// gives the token sequences that the model reads, such as one for each choice or window.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "dataloader/formats/records.h"
#include "dataloader/task/answers.h"
#include "dataloader/task/columns.h"
#include "dataloader/task/items.pb.h"
#include "dataloader/task/label_index.h"
#include "dataloader/task/sequence_builder.h"

namespace drover {

// What TaskReader::Parse needs from the code that reads one file.
struct ParseContext {
  Task task;
  ColumnFinder& columns;   // Finds the text and label columns, if the task's names for them vary.
  Rejections& rejections;  // Counts what the reader leaves out.
  MovedAnswers& moved_answers;
  // The names of the label column's class numbers. If --label-names gives none, the reader fills
  // in those that the file has.
  std::vector<std::string>& declared_classes;
  bool has_labels = true;  // False for texts to predict on, whose labels are not read.

  // Receives each parsed item, with its id (empty if it has none) and its "file:line". Pass a
  // malformed item's error here too, so that --skip-bad can skip it. Returns an error if reading
  // must stop.
  std::function<absl::Status(absl::StatusOr<Item>, const std::string& id, const std::string& where)>
      emit;
};

// A word of a text to tag, and where its first token is among an item's sequences.
struct EncodedWord {
  Range bytes;
  int sequence = 0;
  int position = 0;
};

// Returns the bytes of the item's text that hold `words`, a non-empty range of its file's words.
inline Range BytesOfWords(const Item& item, Range words) {
  return {words.begin == 0 ? 0 : item.word_ends(static_cast<int>(words.begin) - 1) + 1,
          item.word_ends(static_cast<int>(words.end) - 1)};
}

// The model's input for one item.
struct EncodedItem {
  // One sequence for classification and regression, one for each choice or embedded text, and one
  // for each window on a passage or on a text to tag.
  std::vector<Example> sequences;
  int sequences_per_example = 1;  // How many consecutive ones training must see together.

  std::vector<EncodedWord> words;  // Only for tagging.

  // Only for question answering. windows[i] is the range of the passage's tokens that sequences[i]
  // holds, from position `passage_begin` on. offsets[t] is the byte range of the passage's token t.
  std::vector<Range> windows;
  std::vector<Range> offsets;
  int passage_begin = 0;

  // Returns the range of `words` that start within `bytes`.
  Range WordsIn(Range bytes) const {
    const auto index_of = [&](int64_t offset) {
      const auto start = [](const EncodedWord& word) { return word.bytes.begin; };
      return std::ranges::lower_bound(words, offset, {}, start) - words.begin();
    };
    return {index_of(bytes.begin), index_of(bytes.end)};
  }

  // Gives every sequence the same label.
  void SetLabel(const Label& label) {
    for (Example& sequence : sequences) sequence.label = label;
  }
};

// Parses and encodes the items of one kind of head. Implementations have no state.
class TaskReader {
 public:
  virtual ~TaskReader() = default;

  // Passes each item in `record` to context.emit. A record may hold many: a SQuAD file is one
  // record. A class, a number or a choice is left as text in Item.label, which is empty if the
  // record has none. Returns an error if reading must stop.
  virtual absl::Status Parse(const Record& record, const ParseContext& context) const = 0;

  // Converts the text in Item.label, which is not empty, to the form that the head needs.
  virtual absl::Status ParseLabel(Item& /*item*/) const { return absl::OkStatus(); }

  // Returns the item's sequences, without labels. Reads only the item's texts, so it also works for
  // an item that has no label.
  virtual EncodedItem Encode(const Item& item, SequenceBuilder& builder) const = 0;

  // Sets the label of each sequence in `encoded`, which Encode returned for the same item. Returns
  // an error if the item's class is not one of `classes`.
  virtual absl::Status AddLabels(const Item& item, const LabelIndex& classes,
                                 EncodedItem& encoded) const = 0;

  // Returns an encoded example's label as text, for `drover inspect`.
  virtual std::string DescribeLabel(const Example& example, const TaskInfo& task,
                                    const Tokenizer& tokenizer) const = 0;

  // Returns the plural noun for what Encode truncates, for the message that counts truncations.
  virtual std::string_view truncated_noun() const { return "examples"; }
};

// Returns the reader for the task's head. It lives as long as the process.
const TaskReader& ReaderOf(Task task);

}  // namespace drover
