#include "dataloader/task/encoder.h"

#include <algorithm>

#include "common/console.h"

namespace drover {
namespace {

constexpr int64_t kWindowStride = 128;
constexpr size_t kRaceOptionShare = 128;  // What an option may keep of a full sequence.

// The passage's tokens that an answer touches.
Range TokensOf(const Answer& answer, const std::vector<Range>& spans) {
  const int64_t end = answer.begin() + std::ssize(answer.text());
  return {std::ranges::upper_bound(spans, answer.begin(), {}, &Range::end) - spans.begin(),
          std::ranges::lower_bound(spans, end, {}, &Range::begin) - spans.begin()};
}

}  // namespace

void ItemEncoder::Count(Ids ids, const Item& item) {
  TokenCounts& counts = tokens_by_file_[item.file()];
  counts.all += std::ssize(ids);
  counts.unknown += std::ranges::count(ids, tokenizer_.vocabulary().unknown);
}

std::vector<TokenId> ItemEncoder::Tokenize(std::string_view text, const Item& item) {
  std::vector<TokenId> ids;
  tokenizer_.Encode(text, ids);
  Count(ids, item);
  return ids;
}

Example ItemEncoder::Join(Ids first, Ids second) {
  const Vocabulary& vocabulary = tokenizer_.vocabulary();
  Example example{.ids = {vocabulary.cls},
                  .first_segment_length = static_cast<int>(first.size()) + 2};
  example.ids.insert(example.ids.end(), first.begin(), first.end());
  example.ids.push_back(vocabulary.sep);
  example.ids.insert(example.ids.end(), second.begin(), second.end());
  if (task_.pairs()) example.ids.push_back(vocabulary.sep);
  longest_ = std::max(longest_, static_cast<int>(example.ids.size()));
  return example;
}

Example ItemEncoder::JoinToFit(Ids first, Ids second) {
  const size_t room = task_.length() - (task_.pairs() ? 3 : 2);
  const size_t before = first.size() + second.size();
  if (task_.task() == TASK_RACE) {
    const size_t spare =
        std::max(std::min(kRaceOptionShare, room / 2), room - std::min(room, first.size()));
    second = second.last(std::min(second.size(), spare));
    first = first.first(std::min(first.size(), room - second.size()));
  } else if (before > room) {  // The longer loses its end first, and keeps the odd token.
    auto [shorter, longer] =
        first.size() <= second.size() ? std::tie(first, second) : std::tie(second, first);
    shorter = shorter.first(std::min(shorter.size(), room / 2));
    longer = longer.first(room - shorter.size());
  }
  is_cut_ |= first.size() + second.size() < before;
  return Join(first, second);
}

EncodedItem ItemEncoder::EncodeQuestion(const Item& item) {
  if (passage_ != item.second_texts(0)) {
    passage_ = item.second_texts(0);
    passage_tokens_ = EncodeWithSpans(tokenizer_, passage_);
  }
  Count(passage_tokens_.ids, item);
  const int64_t tokens = std::ssize(passage_tokens_.ids);
  std::vector<TokenId> question = Tokenize(item.text(), item);
  // A question may take half of a window, or all that its passage leaves free.
  const int64_t longest = std::max<int64_t>((task_.length() - 3) / 2, task_.length() - 3 - tokens);
  is_cut_ = std::ssize(question) > longest;
  if (is_cut_) question.resize(longest);

  EncodedItem encoded{.spans = passage_tokens_.spans};
  const Range answer = item.answers().empty() ? Range() : TokensOf(item.answers(0), encoded.spans);
  const int64_t room = task_.length() - 3 - std::ssize(question);
  for (Range window; window.end < tokens || encoded.windows.empty();
       window.begin += std::min(kWindowStride, CeilDiv(room, 2))) {
    window.end = std::min(window.begin + room, tokens);
    encoded.windows.push_back(window);
    Example& example = encoded.sequences.emplace_back(
        Join(question, Ids(passage_tokens_.ids).subspan(window.begin, window.size())));
    // A window without the whole answer points at [CLS].
    if (answer.size() <= 0 || answer.begin < window.begin || answer.end > window.end) continue;
    const int64_t shift = example.first_segment_length - window.begin;
    example.label = {.index = static_cast<int32_t>(answer.begin + shift),
                     .last = static_cast<int32_t>(answer.end - 1 + shift)};
  }
  return encoded;
}

absl::StatusOr<EncodedItem> ItemEncoder::Encode(const Item& item) {
  const Head head = SpecOf(task_.task()).head;
  if (item.second_texts_size() != (task_.pairs() ? SequencesPerExample(head) : 0)) {
    return BadInput(
        "%s: only one of this and the training data has pairs. Give --text-column, and "
        "--pair-column for pairs.",
        item.where());
  }
  is_cut_ = false;
  EncodedItem encoded;
  if (head == HEAD_SPAN) {
    encoded = EncodeQuestion(item);
  } else {
    Label label;
    if (head == HEAD_CLASSES) {
      ASSIGN_OR_RETURN(label.index, labels_.Find(item.label(), item.where()));
    }
    if (head == HEAD_CHOICE) label.index = static_cast<int32_t>(item.value());
    if (head == HEAD_NUMBER) label.value = static_cast<float>(item.value());
    const std::vector<TokenId> first = Tokenize(item.text(), item);
    if (!task_.pairs()) encoded.sequences.push_back(JoinToFit(first, {}));
    for (const std::string& second : item.second_texts()) {
      encoded.sequences.push_back(JoinToFit(first, Tokenize(second, item)));
    }
    for (Example& sequence : encoded.sequences) sequence.label = label;
  }
  ++items_;
  cut_off_ += is_cut_ ? 1 : 0;
  return encoded;
}

absl::Status ItemEncoder::CheckUnknownTokens(const std::vector<std::string>& files,
                                             double max_share) const {
  for (const auto& [file, counts] : tokens_by_file_) {
    const auto [all, unknown] = std::pair<double, double>(counts.all, counts.unknown);
    if (unknown <= max_share * all) continue;
    return BadInput(
        "%s: %.1f%% of the tokens are unknown, so the model's vocabulary does not match this text. "
        "Use a model that knows its language, or raise --max-unknown from %g.",
        files.at(file), 100 * unknown / all, max_share);
  }
  return absl::OkStatus();
}

void ItemEncoder::SayLosses(std::string_view of_what) const {
  if (cut_off_ > 0) {
    Say("%s: %s of %s %s cut off to fit a length of %d", of_what, WithCommas(cut_off_),
        WithCommas(items_),
        SpecOf(task_.task()).head == HEAD_SPAN ? "questions are" : "examples are", task_.length());
  }
  TokenCounts total;
  for (const auto& [file, counts] : tokens_by_file_) {
    total.all += counts.all;
    total.unknown += counts.unknown;
  }
  if (total.unknown > 0) {
    Say("%s: %s of %s tokens are unknown to the model", of_what, WithCommas(total.unknown),
        WithCommas(total.all));
  }
}

}  // namespace drover
