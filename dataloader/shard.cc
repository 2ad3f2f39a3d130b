#include "dataloader/shard.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

namespace drover {
namespace {

// The first bytes of a shard file, as they are stored.
struct Header {
  std::array<char, 8> magic = {'D', 'R', 'V', 'S', 'H', 'A', 'R', 'D'};
  uint32_t format_version = 1;
  uint32_t token_bytes = 0;
  int64_t documents = 0;
  int64_t sentences = 0;
  int64_t tokens = 0;

  bool operator==(const Header&) const = default;
};
static_assert(sizeof(Header) == 40);

Header HeaderFor(const ShardInfo& info, int vocab_size) {
  return {.token_bytes = vocab_size <= (1 << 16) ? 2U : 4U,
          .documents = info.documents(),
          .sentences = info.sentences(),
          .tokens = info.tokens()};
}

// Removes `count` values from the front of `bytes` and returns a view of them. If `bytes` is too
// short, it is left unchanged and the result is empty.
template <typename T>
std::span<const T> Take(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size() / sizeof(T)) return {};
  const std::span values(reinterpret_cast<const T*>(bytes.data()), count);
  bytes.remove_prefix(values.size_bytes());
  return values;
}

template <typename T>
std::vector<T> TakeCopy(std::string_view& bytes, uint64_t count) {
  const std::span<const T> values = Take<T>(bytes, count);
  return {values.begin(), values.end()};
}

// Returns whether `bounds` increases strictly from 0 to `tokens`.
bool SpansAllTokens(std::span<const uint32_t> bounds, int64_t tokens) {
  return !bounds.empty() && bounds.front() == 0 && bounds.back() == tokens &&
         std::ranges::adjacent_find(bounds, std::greater_equal()) == bounds.end();
}

// Returns whether `bytes` starts with `count` ids that are all below `vocab_size`. `T` is unsigned,
// so a negative id fails the check too.
template <typename T>
bool HasIdsInRange(std::string_view bytes, int64_t count, int vocab_size) {
  const std::span<const T> ids = Take<T>(bytes, count);
  return !ids.empty() && std::cmp_less(std::ranges::max(ids), vocab_size);
}

template <typename T>
void AppendIds(std::string_view bytes, std::vector<TokenId>& ids) {
  const std::span<const T> stored = Take<T>(bytes, bytes.size() / sizeof(T));
  ids.insert(ids.end(), stored.begin(), stored.end());
}

Path LabelsOf(Path shard) { return shard.concat(".labels"); }

}  // namespace

absl::StatusOr<ShardInfo> WriteShard(const Path& path, std::span<const uint32_t> document_starts,
                                     std::span<const uint32_t> sentence_starts,
                                     std::span<const TokenId> tokens, int vocab_size) {
  ShardInfo info;
  info.set_file(path.filename().string());
  info.set_documents(std::ssize(document_starts));
  info.set_sentences(std::ssize(sentence_starts));
  info.set_tokens(std::ssize(tokens));
  const std::array header = {HeaderFor(info, vocab_size)};
  const std::array end = {static_cast<uint32_t>(tokens.size())};
  const std::vector<uint16_t> narrow(tokens.begin(), tokens.end());

  ASSIGN_OR_RETURN(FileWriter writer, FileWriter::Open(path));
  for (const std::string_view part :
       {AsBytes(header), AsBytes(document_starts), AsBytes(end), AsBytes(sentence_starts),
        AsBytes(end), header[0].token_bytes == 2 ? AsBytes(narrow) : AsBytes(tokens)}) {
    RETURN_IF_ERROR(writer.Write(part));
  }
  ASSIGN_OR_RETURN(const FileDigest digest, std::move(writer).Close());
  info.set_bytes(digest.bytes);
  info.set_checksum(digest.checksum);
  return info;
}

absl::Status WriteLabels(const Path& path, std::span<const Label> labels, ShardInfo& info) {
  info.set_labels_checksum(ChecksumOf(AsBytes(labels)));
  return WriteFileAtomically(LabelsOf(path), AsBytes(labels));
}

absl::StatusOr<Shard> Shard::Open(const Path& path, const ShardInfo& info, int vocab_size) {
  Shard shard;
  std::string contents;
  ASSIGN_OR_RETURN(shard.file_,
                   VerifiedFile::Open(path, {info.bytes(), info.checksum()}, contents));
  if (const absl::Status parsed = shard.Parse(contents, info, vocab_size); !parsed.ok()) {
    return Damaged("%s is damaged: %s", path.string(), parsed.message());
  }
  if (info.labels_checksum().empty()) return shard;
  const FileDigest digest{info.documents() * int64_t{sizeof(Label)}, info.labels_checksum()};
  RETURN_IF_ERROR(VerifiedFile::Open(LabelsOf(path), digest, contents).status());
  std::string_view bytes = contents;
  shard.labels_ = TakeCopy<Label>(bytes, info.documents());
  return shard;
}

absl::Status Shard::Parse(std::string_view bytes, const ShardInfo& info, int vocab_size) {
  const std::span header = Take<Header>(bytes, 1);
  if (header.empty() || header[0] != HeaderFor(info, vocab_size)) {
    return Damaged("its header disagrees with the manifest");
  }
  document_bounds_ = TakeCopy<uint32_t>(bytes, info.documents() + uint64_t{1});
  sentence_bounds_ = TakeCopy<uint32_t>(bytes, info.sentences() + uint64_t{1});
  tokens_offset_ = info.bytes() - std::ssize(bytes);
  token_bytes_ = header[0].token_bytes;
  const auto has_ids_in_range =
      token_bytes_ == 2 ? HasIdsInRange<uint16_t> : HasIdsInRange<uint32_t>;
  if (!SpansAllTokens(document_bounds_, info.tokens()) ||
      !SpansAllTokens(sentence_bounds_, info.tokens()) ||
      !std::ranges::includes(sentence_bounds_, document_bounds_) ||
      !has_ids_in_range(bytes, info.tokens(), vocab_size)) {
    return Damaged("it has bounds out of order, or ids outside the vocabulary of %d", vocab_size);
  }
  return absl::OkStatus();
}

absl::Status Shard::ReadTokens(Range positions, std::vector<TokenId>& ids) const {
  ASSIGN_OR_RETURN(const std::string bytes,
                   file_.Read({.begin = tokens_offset_ + (positions.begin * token_bytes_),
                               .end = tokens_offset_ + (positions.end * token_bytes_)}));
  (token_bytes_ == 2 ? AppendIds<uint16_t> : AppendIds<TokenId>)(bytes, ids);
  return absl::OkStatus();
}

std::span<const uint32_t> Shard::SentenceBounds(int64_t first, int64_t last) const {
  const auto begin = std::ranges::lower_bound(sentence_bounds_, first);
  return {begin, std::upper_bound(begin, sentence_bounds_.end(), last)};
}

}  // namespace drover
