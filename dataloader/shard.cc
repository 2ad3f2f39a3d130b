#include "dataloader/shard.h"

#include <algorithm>
#include <array>
#include <functional>

namespace drover {
namespace {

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

// Removes `count` values from the front of `bytes`; none if it is too short.
template <typename T>
std::span<const T> Take(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size() / sizeof(T)) return {};
  const std::span values(reinterpret_cast<const T*>(bytes.data()), count);
  bytes.remove_prefix(values.size_bytes());
  return values;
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
  ASSIGN_OR_RETURN(shard.file_, MappedFile::OpenVerified(path, {info.bytes(), info.checksum()}));
  std::string_view bytes = shard.file_.bytes();
  const std::span header = Take<Header>(bytes, 1);
  if (header.empty() || header[0] != HeaderFor(info, vocab_size)) {
    return Damaged("%s is damaged: its header disagrees with the manifest", path.string());
  }
  shard.document_bounds_ = Take<uint32_t>(bytes, info.documents() + uint64_t{1});
  shard.sentence_bounds_ = Take<uint32_t>(bytes, info.sentences() + uint64_t{1});
  if (header[0].token_bytes == 2) {
    shard.narrow_tokens_ = Take<uint16_t>(bytes, info.tokens());
  } else {
    shard.wide_tokens_ = Take<TokenId>(bytes, info.tokens());
  }
  if (!shard.IsConsistent(info.tokens(), vocab_size)) {
    return Damaged("%s is damaged: it has bounds out of order, or ids outside the vocabulary of %d",
                   path.string(), vocab_size);
  }
  if (info.labels_checksum().empty()) return shard;
  const FileDigest digest{info.documents() * int64_t{sizeof(Label)}, info.labels_checksum()};
  ASSIGN_OR_RETURN(shard.labels_file_, MappedFile::OpenVerified(LabelsOf(path), digest));
  bytes = shard.labels_file_.bytes();
  shard.labels_ = Take<Label>(bytes, info.documents());
  return shard;
}

bool Shard::IsConsistent(int64_t tokens, int vocab_size) const {
  const auto spans_all_tokens = [tokens](std::span<const uint32_t> bounds) {
    return !bounds.empty() && bounds.front() == 0 && bounds.back() == tokens &&
           std::ranges::adjacent_find(bounds, std::greater_equal()) == bounds.end();
  };
  const auto is_known = [vocab_size](TokenId id) { return id >= 0 && id < vocab_size; };
  return std::ssize(narrow_tokens_) + std::ssize(wide_tokens_) == tokens &&
         spans_all_tokens(document_bounds_) && spans_all_tokens(sentence_bounds_) &&
         std::ranges::includes(sentence_bounds_, document_bounds_) &&
         std::ranges::all_of(narrow_tokens_, is_known) &&
         std::ranges::all_of(wide_tokens_, is_known);
}

std::span<const uint32_t> Shard::SentenceBounds(int64_t first, int64_t last) const {
  const auto begin = std::ranges::lower_bound(sentence_bounds_, first);
  return {begin, std::upper_bound(begin, sentence_bounds_.end(), last)};
}

}  // namespace drover
