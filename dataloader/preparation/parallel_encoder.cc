#include "dataloader/preparation/parallel_encoder.h"

namespace drover {
namespace {

constexpr size_t kTaskBytes = 256 << 10;

}  // namespace

absl::Status ParallelEncoder::Add(const Paragraph& paragraph, int64_t file) {
  next_.bytes += paragraph.text;
  next_.paragraphs.push_back(
      {paragraph.text.size(), file, paragraph.starts_document, paragraph.is_one_sentence});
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
  for (const Text::Entry& entry : text.paragraphs) {
    const Paragraph paragraph{rest.substr(0, entry.bytes), entry.starts_document,
                              entry.is_one_sentence};
    rest.remove_prefix(entry.bytes);
    ForEachPassage(paragraph, [&](Passage& passage, std::string_view own_text) {
      const int64_t before = std::ssize(encoded.ids);
      tokenizer_.Encode(own_text, encoded.ids, note);
      passage.set_tokens(std::ssize(encoded.ids) - before);
      passage.set_file(entry.file);
      encoded.passages.push_back(passage);
    });
  }
  return encoded;
}

}  // namespace drover
