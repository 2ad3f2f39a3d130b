#include "dataloader/preparation/duplicates.h"

#include <xxhash.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace drover {
namespace {

constexpr size_t kLongestDocument = 64 << 20;

}  // namespace

absl::Status DuplicateFilter::Add(const Paragraph& paragraph) {
  if (paragraph.starts_document) RETURN_IF_ERROR(EndDocument());
  if (is_too_long_) return next_(paragraph);
  absl::StrAppend(&held_, paragraph.text, "\n");
  is_by_sentence_ = paragraph.is_one_sentence;
  is_too_long_ = held_.size() > kLongestDocument;
  return is_too_long_ ? Release() : absl::OkStatus();
}

absl::Status DuplicateFilter::EndDocument() {
  is_too_long_ = false;
  if (held_.empty()) return absl::OkStatus();
  const XXH128_hash_t hash = XXH3_128bits(held_.data(), held_.size());
  if (seen_.emplace(hash.high64, hash.low64).second) return Release();
  ++(*summary_.mutable_dropped())["duplicate_documents"];
  held_.clear();
  return absl::OkStatus();
}

absl::Status DuplicateFilter::Release() {
  bool is_first = true;
  for (const std::string_view text : absl::StrSplit(held_, '\n', absl::SkipEmpty())) {
    RETURN_IF_ERROR(next_({text, std::exchange(is_first, false), is_by_sentence_}));
  }
  held_.clear();
  return absl::OkStatus();
}

}  // namespace drover
