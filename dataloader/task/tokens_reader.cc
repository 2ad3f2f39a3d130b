// Reads tasks in which each word of a sentence has a tag, such as named entities or parts of
// speech.
#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "dataloader/task/fields.h"
#include "dataloader/task/label_census.h"
#include "dataloader/task/row_reader.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// The most tokens that two neighbouring windows share. Each window tags half of those.
constexpr int64_t kMaxOverlap = 128;

// Returns the elements of a list, or of a text that has spaces between them.
absl::StatusOr<std::vector<std::string>> ElementsOf(const Json& value, std::string_view what) {
  ASSIGN_OR_RETURN(std::optional<std::vector<std::string>> list, AsTextList(value, what));
  if (list) return *std::move(list);
  ASSIGN_OR_RETURN(const std::string text, AsText(value, what));
  return absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
}

// Sets the text of `item` from `column`. A plain text to predict on is kept as it is, even if it is
// in brackets. Any other is made of its words with spaces between them.
absl::Status ParseWords(const Json& value, std::string_view column, bool has_tags, Item& item) {
  const bool may_be_list =
      absl::EqualsIgnoreCase(column, "tokens") || absl::EqualsIgnoreCase(column, "words");
  if (!has_tags && value.is_string() && !(may_be_list && ParseListText(value.get<std::string>()))) {
    item.set_text(value.get<std::string>());
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> words, ElementsOf(value, "a word"));
  std::string& text = *item.mutable_text();
  for (const std::string& word : words) {
    absl::StrAppend(&text, item.word_ends().empty() ? "" : " ", word);
    item.add_word_ends(static_cast<int>(text.size()));
  }
  return absl::OkStatus();
}

absl::StatusOr<Item> ParseSentence(const Record& record, const ParseContext& context) {
  Item item;
  item.set_label(kMissingLabel);
  if (!context.columns.chosen()) return item;  // No record so far has had tags.
  const Columns& columns = *context.columns.chosen();
  ASSIGN_OR_RETURN(const Json* words, RequireField(record.fields, {columns.text}));
  RETURN_IF_ERROR(ParseWords(*words, columns.text, context.has_labels, item));
  const Json* given = FindField(record.fields, columns.label);
  if (!context.has_labels || given == nullptr || given->is_null()) return item;
  ASSIGN_OR_RETURN(std::vector<std::string> tags, ElementsOf(*given, "a tag"));
  if (std::ssize(tags) != item.word_ends_size()) {
    return BadInput("the sentence has %d words, but %d tags. Give one for each.",
                    item.word_ends_size(), tags.size());
  }
  const std::vector<std::string>* names = LoadDeclaredClasses(record, columns.label, context);
  for (std::string& tag : tags) {
    tag = Trim(tag);
    if (names != nullptr) RETURN_IF_ERROR(NameClass(*names, tag));
    if (tag.empty()) return BadInput("word %d has no tag. Give it one.", item.labels_size() + 1);
    item.add_labels(tag);
  }
  if (!tags.empty()) item.clear_label();
  return item;
}

// Whether each such character is a word of its own: punctuation, and scripts without spaces.
bool StandsAlone(char32_t c) {
  return IsPunctuation(c) || (c >= 0x0E00 && c < 0x1100) || (c >= 0x1780 && c < 0x1800) ||
         (c >= 0x3040 && c < 0xA000) || (c >= 0xF900 && c < 0xFB00) ||
         (c >= 0x20000 && c < 0x32000);
}

// A word as BERT's tokenizer would find it in plain text.
struct PlainWord {
  Range bytes;
  int64_t first_token = 0;
};

// Groups tokens, which have these `offsets` in `text`, into words.
std::vector<PlainWord> FindWords(std::string_view text, const std::vector<Range>& offsets) {
  std::vector<PlainWord> words;
  for (int64_t token = 0; token < std::ssize(offsets); ++token) {
    const Range& bytes = offsets[token];
    const std::string_view own = text.substr(bytes.begin, bytes.size());
    if (Trim(own).empty()) continue;
    const int64_t previous_end = words.empty() ? -1 : words.back().bytes.end;
    const bool continues = bytes.begin < previous_end ||
                           (bytes.begin == previous_end && !StandsAlone(FirstCharacter(own)) &&
                            !StandsAlone(LastCharacter(text.substr(0, previous_end))));
    if (!continues) words.push_back({bytes, token});
    words.back().bytes.end = bytes.end;
  }
  return words;
}

class Tokens final : public TaskReader {
  absl::Status Parse(const Record& record, const ParseContext& context) const override {
    RETURN_IF_ERROR(context.columns.Add(record));
    return context.emit(ParseSentence(record, context), IdOf(record.fields), record.where());
  }

  // A long text is cut into overlapping windows, and each word is tagged in only one of them.
  EncodedItem Encode(const Item& item, SequenceBuilder& builder) const override {
    const TokensWithOffsets& tokens = builder.TokenizeWithOffsets(item.text());
    const int64_t count = std::ssize(tokens.ids);
    const int64_t size = builder.max_text_tokens();
    const int64_t overlap = std::min(kMaxOverlap, size / 2);
    const int64_t stride = size - overlap;
    EncodedItem encoded;
    for (int64_t begin = 0; begin == 0 || begin + overlap < count; begin += stride) {
      encoded.sequences.push_back(
          builder.Join(std::span(tokens.ids).subspan(begin, std::min(size, count - begin)), {}));
    }
    for (const auto& [bytes, token] : FindWords(item.text(), tokens.offsets)) {
      const int64_t window = std::min(std::max<int64_t>(0, token - (overlap / 2)) / stride,
                                      std::ssize(encoded.sequences) - 1);
      encoded.words.push_back({.bytes = bytes,
                               .sequence = static_cast<int>(window),
                               .position = static_cast<int>(1 + token - (window * stride))});
    }
    return encoded;
  }

  // A file's word may be several words in plain text, as "U.S." is. Only the first is trained,
  // since tags on the others cost about two points of F1 on tweets.
  absl::Status AddLabels(const Item& item, const LabelIndex& classes,
                         EncodedItem& encoded) const override {
    const TagScheme& scheme = classes.tags();
    const std::vector<std::string> tags(item.labels().begin(), item.labels().end());
    for (const std::string& tag : tags) RETURN_IF_ERROR(scheme.Check(tag, item.where()));
    const std::vector<int> outputs = scheme.Outputs(scheme.Entities(tags), std::ssize(tags));
    for (int64_t i = 0; i < item.word_ends_size(); ++i) {
      const Range parts = encoded.WordsIn(BytesOfWords(item, {i, i + 1}));
      if (parts.size() == 0) continue;
      const EncodedWord& word = encoded.words[parts.begin];
      encoded.sequences[word.sequence].targets.push_back({word.position, outputs[i]});
    }
    return absl::OkStatus();
  }

  std::string DescribeLabel(const Example& example, const TaskInfo& task,
                            const Tokenizer& tokenizer) const override {
    return absl::StrJoin(example.targets, " ", [&](std::string* text, const Target& target) {
      absl::StrAppend(text, tokenizer.vocabulary().pieces[example.ids[target.position]], "/",
                      task.labels(target.id));
    });
  }
};

}  // namespace

const TaskReader& TokensReader() {
  static const Tokens reader;
  return reader;
}

}  // namespace drover
