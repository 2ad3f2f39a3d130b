#include "dataloader/shard.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"

namespace drover {
namespace {

constexpr int64_t kBoundBytes = sizeof(uint32_t);
constexpr int64_t kBoundsPerChunk = 256;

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

uint32_t TokenBytes(int vocab_size) { return vocab_size <= (1 << 16) ? 2 : 4; }

Header HeaderFor(const ShardInfo& info, int vocab_size) {
  return {.token_bytes = TokenBytes(vocab_size),
          .documents = info.documents(),
          .sentences = info.sentences(),
          .tokens = info.tokens()};
}

// Returns the byte offset of the sentence boundaries, in a shard of that many `documents`.
int64_t SentencesOffset(int64_t documents) {
  return int64_t{sizeof(Header)} + (kBoundBytes * (documents + 1));
}

// Returns whether the counts in `info` are possible, and give its size in bytes.
bool CountsFitSize(const ShardInfo& info, int vocab_size) {
  return info.documents() >= 1 && info.sentences() >= info.documents() &&
         info.tokens() >= info.sentences() && info.tokens() <= UINT32_MAX &&
         info.bytes() == SentencesOffset(info.documents()) +
                             (kBoundBytes * (info.sentences() + 1)) +
                             (TokenBytes(vocab_size) * info.tokens());
}

template <typename T>
std::span<const T> ViewAs(std::string_view bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

int64_t ChunkCount(const ShardInfo& info) { return CeilDiv(info.sentences() + 1, kBoundsPerChunk); }

// Returns the index of the shard that has these `contents`: the first sentence boundary of each
// chunk, and then the hash of each block.
std::string BuildIndex(std::string_view contents, const ShardInfo& info) {
  std::string index;
  for (int64_t chunk = 0; chunk < ChunkCount(info); ++chunk) {
    index += contents.substr(
        SentencesOffset(info.documents()) + (chunk * kBoundsPerChunk * kBoundBytes), kBoundBytes);
  }
  return absl::StrCat(index, AsBytes(VerifiedFile::HashBlocks(contents)));
}

absl::StatusOr<std::string> LoadIndex(const Path& path, const ShardInfo& info) {
  if (info.index_checksum().empty()) {
    ASSIGN_OR_RETURN(const std::string contents,
                     ReadVerifiedFile(path, {info.bytes(), info.checksum()}));
    return BuildIndex(contents, info);
  }
  const int64_t entries = ChunkCount(info) + CeilDiv(info.bytes(), VerifiedFile::kBlockBytes);
  return ReadVerifiedFile(ShardIndexPath(path), {kBoundBytes * entries, info.index_checksum()});
}

bool Increases(std::span<const uint32_t> bounds) {
  return std::ranges::adjacent_find(bounds, std::greater_equal()) == bounds.end();
}

// Appends the ids in `bytes`, or returns false if one is not below `vocab_size`. `T` is unsigned,
// so a negative id fails too.
template <typename T>
bool AppendIds(std::string_view bytes, int vocab_size, std::vector<TokenId>& ids) {
  const std::span<const T> stored = ViewAs<T>(bytes);
  if (!stored.empty() && std::cmp_greater_equal(std::ranges::max(stored), vocab_size)) return false;
  ids.insert(ids.end(), stored.begin(), stored.end());
  return true;
}

Path LabelsOf(Path shard) { return shard.concat(".labels"); }

}  // namespace

Path ShardIndexPath(Path shard) { return shard.concat(".index"); }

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
  const std::string contents = absl::StrCat(
      AsBytes(header), AsBytes(document_starts), AsBytes(end), AsBytes(sentence_starts),
      AsBytes(end), header[0].token_bytes == 2 ? AsBytes(narrow) : AsBytes(tokens));

  const auto write = [](const Path& to, std::string_view bytes) -> absl::StatusOr<FileDigest> {
    ASSIGN_OR_RETURN(FileWriter writer, FileWriter::Open(to));
    RETURN_IF_ERROR(writer.Write(bytes));
    return std::move(writer).Close();
  };
  ASSIGN_OR_RETURN(const FileDigest shard, write(path, contents));
  ASSIGN_OR_RETURN(const FileDigest index, write(ShardIndexPath(path), BuildIndex(contents, info)));
  info.set_bytes(shard.bytes);
  info.set_checksum(shard.checksum);
  info.set_index_checksum(index.checksum);
  return info;
}

absl::Status WriteLabels(const Path& path, std::span<const Label> labels,
                         std::span<const Target> targets, ShardInfo& info) {
  static_assert(sizeof(Target) == 8);
  const std::string contents = absl::StrCat(AsBytes(labels), AsBytes(targets));
  info.set_targets(std::ssize(targets));
  info.set_labels_checksum(ChecksumOf(contents));
  return WriteFileAtomically(LabelsOf(path), contents);
}

absl::Status VerifyShardChecksums(const Path& path, const ShardInfo& info) {
  RETURN_IF_ERROR(ReadVerifiedFile(path, {info.bytes(), info.checksum()}).status());
  return info.index_checksum().empty() ? absl::OkStatus() : LoadIndex(path, info).status();
}

absl::StatusOr<Shard> Shard::Open(const Path& path, const ShardInfo& info, int vocab_size) {
  RETURN_IF_ERROR(CheckFileSize(path, info.bytes()));
  if (!CountsFitSize(info, vocab_size)) {
    return Damaged("%s is damaged: its size disagrees with the manifest's counts", path.string());
  }
  ASSIGN_OR_RETURN(const std::string index, LoadIndex(path, info));
  const std::span entries = ViewAs<uint32_t>(index);
  const auto hashes = entries.begin() + ChunkCount(info);

  Shard shard;
  ASSIGN_OR_RETURN(shard.file_, VerifiedFile::Open(path, info.bytes(), {hashes, entries.end()}));
  shard.vocab_size_ = vocab_size;
  shard.sentences_ = info.sentences();
  shard.tokens_ = info.tokens();
  shard.chunk_starts_.assign(entries.begin(), hashes);
  if (shard.chunk_starts_[0] != 0 || !Increases(shard.chunk_starts_)) return shard.DisorderError();
  shard.sentence_cache_ = std::make_unique<SentenceCache>();
  shard.sentence_cache_->is_chunk_read.resize(ChunkCount(info));
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  shard.sentence_cache_->bounds = std::make_unique_for_overwrite<uint32_t[]>(info.sentences() + 1);
  RETURN_IF_ERROR(shard.ReadDocumentBounds(info));
  if (!info.labels_checksum().empty()) RETURN_IF_ERROR(shard.ReadLabels(LabelsOf(path), info));
  return shard;
}

absl::Status Shard::ReadLabels(const Path& path, const ShardInfo& info) {
  const auto damaged = [&] {
    return Damaged("%s is damaged: its labels refer to targets that it lacks", path.string());
  };
  if (info.targets() < 0 || info.targets() > INT32_MAX) return damaged();
  const int64_t label_bytes = info.documents() * int64_t{sizeof(Label)};
  const FileDigest digest{label_bytes + (info.targets() * int64_t{sizeof(Target)}),
                          info.labels_checksum()};
  ASSIGN_OR_RETURN(const std::string contents, ReadVerifiedFile(path, digest));
  const std::span labels = ViewAs<Label>(std::string_view(contents).substr(0, label_bytes));
  const std::span targets = ViewAs<Target>(std::string_view(contents).substr(label_bytes));
  labels_.assign(labels.begin(), labels.end());
  targets_.assign(targets.begin(), targets.end());
  const auto is_inside = [&](const Label& list) {
    return 0 <= list.index && list.index <= list.last && list.last <= info.targets();
  };
  return targets.empty() || std::ranges::all_of(labels, is_inside) ? absl::OkStatus() : damaged();
}

absl::Status Shard::Verify(const Path& path, const ShardInfo& info, int vocab_size) {
  // This comes first because it reads the file in order, which storage does fastest.
  RETURN_IF_ERROR(VerifyShardChecksums(path, info));
  ASSIGN_OR_RETURN(const Shard shard, Open(path, info, vocab_size));
  RETURN_IF_ERROR(shard.SentenceBounds(0, info.tokens()).status());
  constexpr int64_t kTokensAtOnce = 1 << 16;
  for (int64_t begin = 0; begin < info.tokens(); begin += kTokensAtOnce) {
    std::vector<TokenId> ids;
    RETURN_IF_ERROR(shard.ReadTokens({begin, std::min(begin + kTokensAtOnce, info.tokens())}, ids));
  }
  return absl::OkStatus();
}

absl::Status Shard::ReadDocumentBounds(const ShardInfo& info) {
  ASSIGN_OR_RETURN(const std::string bytes, file_.Read({0, SentencesOffset(info.documents())}));
  if (ViewAs<Header>(bytes)[0] != HeaderFor(info, vocab_size_)) {
    return Damaged("%s is damaged: its header disagrees with the manifest", file_.path().string());
  }
  const std::span bounds = ViewAs<uint32_t>(std::string_view(bytes).substr(sizeof(Header)));
  if (bounds.front() != 0 || bounds.back() != tokens_ || !Increases(bounds)) return DisorderError();
  document_bounds_.assign(bounds.begin(), bounds.end());
  return absl::OkStatus();
}

Range Shard::ChunksOf(int64_t first, int64_t last) const {
  const auto chunks_through = [&](int64_t position) {
    return std::max<int64_t>(
        1, std::ranges::upper_bound(chunk_starts_, position) - chunk_starts_.begin());
  };
  return {.begin = chunks_through(first) - 1, .end = chunks_through(std::max(first, last))};
}

Range Shard::BoundsIn(Range chunks) const {
  return {.begin = chunks.begin * kBoundsPerChunk,
          .end = std::min(chunks.end * kBoundsPerChunk, sentences_ + 1)};
}

Range Shard::BytesOfBounds(Range bounds) const {
  const int64_t offset = SentencesOffset(documents());
  return {offset + (bounds.begin * kBoundBytes), offset + (bounds.end * kBoundBytes)};
}

Range Shard::BytesOfTokens(Range positions) const {
  const int64_t offset = BytesOfBounds({0, sentences_ + 1}).end;
  const int64_t size = TokenBytes(vocab_size_);
  return {offset + (positions.begin * size), offset + (positions.end * size)};
}

absl::Status Shard::ReadChunk(int64_t chunk) const {
  const Range numbers = BoundsIn({chunk, chunk + 1});
  ASSIGN_OR_RETURN(const std::string bytes, file_.Read(BytesOfBounds(numbers)));
  const std::span bounds = ViewAs<uint32_t>(bytes);
  const int64_t next_start =
      chunk + 1 < std::ssize(chunk_starts_) ? chunk_starts_[chunk + 1] : tokens_ + 1;
  const std::span document_bounds(std::ranges::lower_bound(document_bounds_, chunk_starts_[chunk]),
                                  std::ranges::lower_bound(document_bounds_, next_start));
  if (bounds.front() != chunk_starts_[chunk] || bounds.back() >= next_start ||
      bounds.back() > tokens_ || !Increases(bounds) ||
      !std::ranges::includes(bounds, document_bounds)) {
    return DisorderError();
  }
  std::ranges::copy(bounds, &sentence_cache_->bounds[numbers.begin]);
  sentence_cache_->is_chunk_read[chunk] = true;
  return absl::OkStatus();
}

absl::StatusOr<std::span<const uint32_t>> Shard::SentenceBounds(int64_t first, int64_t last) const {
  const Range chunks = ChunksOf(first, last);
  const std::scoped_lock lock(sentence_cache_->mutex);
  for (int64_t chunk = chunks.begin; chunk < chunks.end; ++chunk) {
    if (!sentence_cache_->is_chunk_read[chunk]) RETURN_IF_ERROR(ReadChunk(chunk));
  }
  const Range numbers = BoundsIn(chunks);
  const std::span<const uint32_t> bounds(&sentence_cache_->bounds[numbers.begin], numbers.size());
  const auto begin = std::ranges::lower_bound(bounds, first);
  return std::span(begin, std::upper_bound(begin, bounds.end(), last));
}

absl::Status Shard::ReadTokens(Range positions, std::vector<TokenId>& ids) const {
  ASSIGN_OR_RETURN(const std::string bytes, file_.Read(BytesOfTokens(positions)));
  const auto append = TokenBytes(vocab_size_) == 2 ? AppendIds<uint16_t> : AppendIds<uint32_t>;
  if (append(bytes, vocab_size_, ids)) return absl::OkStatus();
  return Damaged("%s is damaged: it has ids outside the vocabulary of %d", file_.path().string(),
                 vocab_size_);
}

void Shard::Prefetch(Range positions) const {
  file_.Prefetch(BytesOfTokens(positions));
  const Range chunks = ChunksOf(positions.begin, positions.end);
  const std::scoped_lock lock(sentence_cache_->mutex);
  if (sentence_cache_->is_chunk_read[chunks.begin] &&
      sentence_cache_->is_chunk_read[chunks.end - 1])
    return;
  file_.Prefetch(BytesOfBounds(BoundsIn(chunks)));
}

absl::Status Shard::DisorderError() const {
  return Damaged("%s is damaged: it has bounds out of order", file_.path().string());
}

}  // namespace drover
