#include "dataloader/preparation/duplicates.h"

#include <xxhash.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/files.h"

namespace drover {
namespace {

constexpr size_t kMaxBufferedBytes = 64 << 20;
constexpr int32_t kEndOfIds = -1;

}  // namespace

absl::Status DuplicateFilter::Add(const Paragraph& paragraph) {
  if (paragraph.starts_document) RETURN_IF_ERROR(EndDocument());
  if (is_too_long_) return next_(paragraph);
  if (paragraph.ids.empty()) {
    absl::StrAppend(&buffer_, paragraph.text, "\n");
  } else {
    ids_.insert(ids_.end(), paragraph.ids.begin(), paragraph.ids.end());
    ids_.push_back(kEndOfIds);
  }
  paragraphs_are_sentences_ = paragraph.is_one_sentence;
  is_too_long_ = buffer_.size() + AsBytes(ids_).size() > kMaxBufferedBytes;
  return is_too_long_ ? Flush() : absl::OkStatus();
}

absl::Status DuplicateFilter::EndDocument() {
  is_too_long_ = false;
  const std::string_view bytes = ids_.empty() ? std::string_view(buffer_) : AsBytes(ids_);
  if (bytes.empty()) return absl::OkStatus();
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  if (seen_.emplace(hash.high64, hash.low64).second) return Flush();
  ++(*summary_.mutable_dropped())["duplicate_documents"];
  buffer_.clear();
  ids_.clear();
  return absl::OkStatus();
}

absl::Status DuplicateFilter::Flush() {
  bool is_first = true;
  for (const std::string_view text : absl::StrSplit(buffer_, '\n', absl::SkipEmpty())) {
    RETURN_IF_ERROR(next_({text, std::exchange(is_first, false), paragraphs_are_sentences_}));
  }
  for (auto begin = ids_.begin(); begin != ids_.end();) {
    const auto end = std::find(begin, ids_.end(), kEndOfIds);
    RETURN_IF_ERROR(next_({"", std::exchange(is_first, false), true, std::span(begin, end)}));
    begin = end + 1;
  }
  buffer_.clear();
  ids_.clear();
  return absl::OkStatus();
}

}  // namespace drover
