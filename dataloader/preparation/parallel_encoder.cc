#include "dataloader/preparation/parallel_encoder.h"

#include "dataloader/text/sentences.h"

namespace drover {
namespace {

constexpr size_t kTaskBytes = 256 << 10;

}  // namespace

absl::Status ParallelEncoder::Add(const Paragraph& paragraph) {
  next_.bytes += paragraph.text;
  next_.paragraphs.push_back(
      {paragraph.text.size(), paragraph.starts_document, paragraph.is_one_sentence});
  return next_.bytes.size() < kTaskBytes ? absl::OkStatus() : Submit(most_pending_);
}

absl::Status ParallelEncoder::Submit(size_t leave_pending) {
  if (!next_.paragraphs.empty()) {
    pending_.push_back(std::async(std::launch::async, [this, text = std::exchange(next_, {})] {
      cores_.acquire();
      EncodedText encoded = Encode(text);
      cores_.release();
      return encoded;
    }));
  }
  while (pending_.size() > leave_pending) {
    const EncodedText encoded = pending_.front().get();
    pending_.pop_front();
    RETURN_IF_ERROR(take_(encoded));
  }
  return absl::OkStatus();
}

EncodedText ParallelEncoder::Encode(const Text& text) {
  EncodedText encoded;
  const UnknownSink note = [&](std::string_view unknown) { encoded.unknown.Add(unknown); };
  std::string_view rest = text.bytes;
  for (auto [bytes, starts_document, is_one_sentence] : text.paragraphs) {
    const std::string_view paragraph = std::exchange(rest, rest.substr(bytes)).substr(0, bytes);
    for (const std::string_view sentence :
         is_one_sentence ? std::vector{paragraph} : SplitSentences(paragraph)) {
      const size_t before = encoded.ids.size();
      tokenizer_.Encode(sentence, encoded.ids, note);
      encoded.sentences.push_back(
          {encoded.ids.size() - before, std::exchange(starts_document, false)});
    }
  }
  return encoded;
}

}  // namespace drover
