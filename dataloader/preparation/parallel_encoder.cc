#include "dataloader/preparation/parallel_encoder.h"

namespace drover {
namespace {

// A background task is started once this much text is queued.
constexpr size_t kTaskBytes = 256 << 10;

}  // namespace

absl::Status ParallelEncoder::Add(const Paragraph& paragraph, int64_t file) {
  next_.bytes += paragraph.text;
  next_.paragraphs.push_back(
      {paragraph.text.size(), file, paragraph.starts_document, paragraph.is_one_sentence});
  return next_.bytes.size() < kTaskBytes ? absl::OkStatus() : Submit(max_pending_);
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
    RETURN_IF_ERROR(sink_(encoded));
  }
  return absl::OkStatus();
}

EncodedText ParallelEncoder::Encode(const Text& text) {
  EncodedText encoded;
  const UnknownSink count_unknown = [&](std::string_view unknown) { encoded.unknown.Add(unknown); };
  std::string_view rest = text.bytes;
  for (const Text::Entry& entry : text.paragraphs) {
    const Paragraph paragraph{rest.substr(0, entry.bytes), entry.starts_document,
                              entry.is_one_sentence};
    rest.remove_prefix(entry.bytes);
    ForEachChunk(paragraph, [&](SentenceChunk& chunk, std::string_view chunk_text) {
      const int64_t before = std::ssize(encoded.ids);
      tokenizer_.Encode(chunk_text, encoded.ids, count_unknown);
      chunk.set_tokens(std::ssize(encoded.ids) - before);
      chunk.set_file(entry.file);
      encoded.chunks.push_back(chunk);
    });
  }
  return encoded;
}

}  // namespace drover
