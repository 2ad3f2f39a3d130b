#include "dataloader/preparation/duplicates.h"

#include <xxhash.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace drover {
namespace {

constexpr size_t kMaxBufferedBytes = 64 << 20;

}  // namespace

absl::Status DuplicateFilter::Add(const Paragraph& paragraph) {
  if (paragraph.starts_document) RETURN_IF_ERROR(EndDocument());
  if (is_too_long_) return next_(paragraph);
  absl::StrAppend(&buffer_, paragraph.text, "\n");
  paragraphs_are_sentences_ = paragraph.is_one_sentence;
  is_too_long_ = buffer_.size() > kMaxBufferedBytes;
  return is_too_long_ ? Flush() : absl::OkStatus();
}

absl::Status DuplicateFilter::EndDocument() {
  is_too_long_ = false;
  if (buffer_.empty()) return absl::OkStatus();
  const XXH128_hash_t hash = XXH3_128bits(buffer_.data(), buffer_.size());
  if (seen_.emplace(hash.high64, hash.low64).second) return Flush();
  ++(*summary_.mutable_dropped())["duplicate_documents"];
  buffer_.clear();
  return absl::OkStatus();
}

absl::Status DuplicateFilter::Flush() {
  bool is_first = true;
  for (const std::string_view text : absl::StrSplit(buffer_, '\n', absl::SkipEmpty())) {
    RETURN_IF_ERROR(next_({text, std::exchange(is_first, false), paragraphs_are_sentences_}));
  }
  buffer_.clear();
  return absl::OkStatus();
}

}  // namespace drover
