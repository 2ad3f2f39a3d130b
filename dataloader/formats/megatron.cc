// The index is little-endian and unaligned. After the header it has, for N sequences and D - 1
// documents: N int32 lengths in tokens, N int64 offsets in bytes into the .bin, and D int64 numbers
// of each document's first sequence, of which the last is N.
#include "dataloader/formats/megatron.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/console.h"
#include "dataloader/formats/text_file.h"

namespace drover {
namespace {

constexpr std::string_view kIndexMagic("MMIDIDX\0\0", 9);
constexpr int64_t kIndexHeaderBytes = 34;
constexpr int64_t kMaxPieceTokens = 1 << 18;
constexpr int64_t kBytesBetweenReports = 1 << 20;

// Reads values one after another from a position in a file. Past the end, the values are 0.
class ValueStream {
 public:
  ValueStream(const Path& file, int64_t offset) : stream_(file, std::ios::binary) {
    stream_.seekg(offset);
  }

  template <typename T>
  T Next() {
    T value{};
    stream_.read(reinterpret_cast<char*>(&value), sizeof(value));
    return value;
  }

  bool ok() const { return stream_.good(); }

 private:
  std::ifstream stream_;
};

// Converts stored ids of type T to `ids`. Returns the first that is outside the vocabulary, if any.
template <typename T>
std::optional<int64_t> WidenIds(const char* stored, int vocab_size, std::span<int32_t> ids) {
  for (int32_t& id : ids) {
    T value = 0;
    std::memcpy(&value, stored, sizeof(value));
    stored += sizeof(value);
    if (std::cmp_less(value, 0) || std::cmp_greater_equal(value, vocab_size)) return value;
    id = static_cast<int32_t>(value);
  }
  return std::nullopt;
}

// A type of the ids, by its code in the index.
struct IdType {
  uint8_t code;
  int64_t bytes;
  std::optional<int64_t> (*widen)(const char*, int, std::span<int32_t>);
};

constexpr auto kIdTypes = std::to_array<IdType>({{1, 1, WidenIds<uint8_t>},
                                                 {3, 2, WidenIds<int16_t>},
                                                 {4, 4, WidenIds<int32_t>},
                                                 {5, 8, WidenIds<int64_t>},
                                                 {8, 2, WidenIds<uint16_t>}});

class MegatronReader {
 public:
  MegatronReader(const Path& data, int vocab_size, Documents& documents)
      : data_(data),
        index_(MegatronIndexOf(data)),
        vocab_size_(vocab_size),
        documents_(documents),
        stream_(data, std::ios::binary) {}

  absl::Status Read(const std::function<void(int64_t)>& on_progress) {
    if (!stream_) return FileError("open", data_);
    RETURN_IF_ERROR(ReadHeader());
    RETURN_IF_ERROR(CheckDataSize());
    ValueStream lengths = Lengths();
    ValueStream offsets = Offsets();
    ValueStream starts(index_, kIndexHeaderBytes + (12 * sequences_));
    if (starts.Next<int64_t>() != 0) return DamagedIndex("its first document does not start at 0");
    int64_t sequence = 0;
    int64_t reported = 0;
    for (int64_t document = 1; document < bounds_; ++document) {
      const auto end = starts.Next<int64_t>();
      if (end < sequence || end > sequences_) return DamagedIndex("its documents are out of order");
      for (; sequence < end; ++sequence) {
        RETURN_IF_ERROR(ReadSequence(offsets.Next<int64_t>(), lengths.Next<int32_t>(), document));
        if (position_ >= reported + kBytesBetweenReports) on_progress(reported = position_);
      }
      documents_.EndRecord();
    }
    if (!lengths.ok() || !offsets.ok() || !starts.ok()) return FileError("read", index_);
    return sequence == sequences_ ? absl::OkStatus()
                                  : DamagedIndex("its last sequences are in no document");
  }

 private:
  ValueStream Lengths() const { return {index_, kIndexHeaderBytes}; }
  ValueStream Offsets() const { return {index_, kIndexHeaderBytes + (4 * sequences_)}; }

  absl::Status DamagedIndex(std::string_view problem) const {
    return Damaged("%s: a truncated or damaged Megatron index: %s. Copy it again.", index_.string(),
                   problem);
  }

  absl::Status ReadHeader() {
    ValueStream header(index_, kIndexMagic.size());
    const auto version = header.Next<uint64_t>();
    const auto code = header.Next<uint8_t>();
    sequences_ = header.Next<int64_t>();
    bounds_ = header.Next<int64_t>();
    if (!header.ok()) return DamagedIndex("it ends within its header");
    type_ = std::ranges::find(kIdTypes, code, &IdType::code);
    if (version != 1 || type_ == kIdTypes.end()) {
      return BadInput(
          "%s: a Megatron index of version %d with values of type %d. Only version 1 with integer "
          "ids can be read. Prepare the text instead.",
          index_.string(), version, code);
    }
    const int64_t size = SizeIfKnown(index_);
    if (sequences_ < 0 || sequences_ > size || bounds_ < 1 || bounds_ > size ||
        kIndexHeaderBytes + (12 * sequences_) + (8 * bounds_) != size) {
      return Damaged(
          "%s: its size does not fit its counts of sequences and documents, so it is truncated, "
          "multimodal or fairseq's. Copy it again, or prepare the text instead.",
          index_.string());
    }
    return absl::OkStatus();
  }

  // Checks that the index describes all of the .bin and no more, before any of it is read.
  absl::Status CheckDataSize() const {
    constexpr int64_t kMaxOffset = int64_t{1} << 60;
    ValueStream lengths = Lengths();
    ValueStream offsets = Offsets();
    int64_t end = 0;
    for (int64_t i = 0; i < sequences_; ++i) {
      const auto length = lengths.Next<int32_t>();
      const auto offset = offsets.Next<int64_t>();
      if (length < 0 || offset < end || offset > kMaxOffset) {
        return DamagedIndex("its sequences overlap or are out of order");
      }
      end = offset + (length * type_->bytes);
    }
    const int64_t size = SizeIfKnown(data_);
    if (size == end) return absl::OkStatus();
    return Damaged("%s is %s than its index %s says: %s bytes, not %s. Copy both files again.",
                   data_.string(), size < end ? "shorter" : "longer", index_.string(),
                   WithCommas(size), WithCommas(end));
  }

  absl::Status ReadSequence(int64_t offset, int64_t length, int64_t document) {
    if (offset != position_) stream_.seekg(offset);
    position_ = offset + (length * type_->bytes);
    for (; length > 0; length -= kMaxPieceTokens) {
      ids_.resize(std::min(length, kMaxPieceTokens));
      stored_.resize(ids_.size() * type_->bytes);
      if (!stream_.read(stored_.data(), std::ssize(stored_))) return FileError("read", data_);
      if (const std::optional<int64_t> bad = type_->widen(stored_.data(), vocab_size_, ids_)) {
        return BadInput(
            "%s: document %d has the token id %d, but the vocabulary has %d pieces. Give the "
            "--tokenizer that the file was made with.",
            data_.string(), document, *bad, vocab_size_);
      }
      RETURN_IF_ERROR(documents_.AddTokens(ids_));
    }
    return absl::OkStatus();
  }

  Path data_;
  Path index_;
  int vocab_size_;
  Documents& documents_;
  const IdType* type_ = nullptr;
  int64_t sequences_ = 0;
  int64_t bounds_ = 0;  // One more than the number of documents.

  std::ifstream stream_;  // Reads the .bin.
  int64_t position_ = 0;  // The offset of `stream_`.
  std::string stored_;
  std::vector<int32_t> ids_;
};

}  // namespace

bool IsMegatronIndex(const Path& file) {
  if (file.extension() != ".idx" || SizeIfKnown(file) == 0) return false;
  const auto magic = ValueStream(file, 0).Next<std::array<char, kIndexMagic.size()>>();
  return AsBytes(magic) == kIndexMagic;
}

bool IsMegatronData(const Path& file) {
  return file.extension() == ".bin" && IsMegatronIndex(MegatronIndexOf(file));
}

absl::Status ReadMegatron(const Path& data, int vocab_size, Documents& documents,
                          const std::function<void(int64_t)>& on_progress) {
  return MegatronReader(data, vocab_size, documents).Read(on_progress);
}

}  // namespace drover
