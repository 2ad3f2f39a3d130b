#include "dataloader/io/compression.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <optional>

namespace drover {
namespace {

using namespace std::string_view_literals;

enum class Outcome : uint8_t { kContinues, kEnded, kDamaged };

// Calls `function` on a zlib, libbz2 or liblzma stream, whose structs have the same field names.
// Advances `in` and `out` past the bytes consumed and written, and returns the result of
// `function`.
template <typename Stream, typename Function>
auto RunCodec(Stream& stream, std::string_view& in, std::span<char>& out,
              const Function& function) {
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(in.data()));
  stream.avail_in = in.size();
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(out.data());
  stream.avail_out = out.size();
  const auto code = function(&stream);
  in.remove_prefix(in.size() - stream.avail_in);
  out = out.last(stream.avail_out);
  return code;
}

// Each of the next four structs decodes one member (one complete compressed stream) of a file.
// Decode advances `in` and `out` past the bytes that it consumed and wrote.

struct Gzip {
  static constexpr std::string_view kName = "gzip";
  z_stream stream{};

  Gzip() { inflateInit2(&stream, 16 + MAX_WBITS); }
  ~Gzip() { inflateEnd(&stream); }

  Outcome Decode(std::string_view& in, std::span<char>& out) {
    const int code = RunCodec(stream, in, out, [](z_stream* s) { return inflate(s, Z_NO_FLUSH); });
    if (code == Z_STREAM_END) return Outcome::kEnded;
    return code == Z_OK || code == Z_BUF_ERROR ? Outcome::kContinues : Outcome::kDamaged;
  }
};

struct Bzip2 {
  static constexpr std::string_view kName = "bzip2";
  bz_stream stream{};

  Bzip2() { BZ2_bzDecompressInit(&stream, /*verbosity=*/0, /*small=*/0); }
  ~Bzip2() { BZ2_bzDecompressEnd(&stream); }

  Outcome Decode(std::string_view& in, std::span<char>& out) {
    const int code = RunCodec(stream, in, out, BZ2_bzDecompress);
    if (code == BZ_STREAM_END) return Outcome::kEnded;
    return code == BZ_OK ? Outcome::kContinues : Outcome::kDamaged;
  }
};

struct Xz {
  static constexpr std::string_view kName = "xz";
  lzma_stream stream{};
  lzma_ret started = lzma_stream_decoder(&stream, /*memlimit=*/uint64_t{2} << 30, /*flags=*/0);

  ~Xz() { lzma_end(&stream); }

  Outcome Decode(std::string_view& in, std::span<char>& out) {
    const auto code =
        RunCodec(stream, in, out, [](lzma_stream* s) { return lzma_code(s, LZMA_RUN); });
    if (code == LZMA_STREAM_END) return Outcome::kEnded;
    return code == LZMA_OK || code == LZMA_BUF_ERROR ? Outcome::kContinues : Outcome::kDamaged;
  }
};

struct Zstd {
  static constexpr std::string_view kName = "zstd";
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};

  // `zstd --long` writes windows of up to 2^31 bytes, which the decoder refuses by default.
  Zstd() { ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, 31); }

  Outcome Decode(std::string_view& in, std::span<char>& out) const {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t code = ZSTD_decompressStream(context.get(), &to, &from);
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    if (ZSTD_isError(code) != 0) return Outcome::kDamaged;
    return code == 0 ? Outcome::kEnded : Outcome::kContinues;
  }
};

// Decompresses all the members of a file, with a new `Member` decoder for each.
template <typename Member>
class Decompressor final : public Filter {
 public:
  absl::Status Convert(std::string_view& in, std::span<char>& out) override {
    if (!member_) {
      // NUL bytes after a member are padding.
      in.remove_prefix(std::min(in.find_first_not_of('\0'), in.size()));
      if (in.empty()) return absl::OkStatus();
      member_.emplace();
    }
    const Outcome outcome = member_->Decode(in, out);
    if (outcome == Outcome::kEnded) member_.reset();
    return outcome == Outcome::kDamaged ? Broken("damaged") : absl::OkStatus();
  }

  absl::Status CheckEnd(std::string_view /*unused*/) const override {
    return member_ ? Broken("truncated") : absl::OkStatus();
  }

 private:
  static absl::Status Broken(std::string_view how) {
    return Damaged("a %s %s file. Copy or download it again.", how, Member::kName);
  }

  std::optional<Member> member_;
};

}  // namespace

std::unique_ptr<Filter> MakeDecompressor(std::string_view head) {
  if (head.starts_with("\x1F\x8B")) return std::make_unique<Decompressor<Gzip>>();
  if (head.starts_with("\xFD\x37\x7A\x58\x5A")) return std::make_unique<Decompressor<Xz>>();
  // The second magic number is that of a skippable frame, with which pzstd starts its files.
  if (head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("\x50\x2A\x4D\x18")) {
    return std::make_unique<Decompressor<Zstd>>();
  }
  // Plain text can start with "BZh" too, so also check what follows the digit for the block size:
  // the magic number of a block, or that of the end of an empty stream.
  if (head.starts_with("BZh") && head.size() > 4 &&
      (head.substr(4).starts_with("1AY&SY") || head.substr(4).starts_with("\x17\x72\x45"))) {
    return std::make_unique<Decompressor<Bzip2>>();
  }
  return nullptr;
}

bool IsCompressedExtension(std::string_view extension) {
  return std::ranges::count(std::array{".gz"sv, ".zst"sv, ".zstd"sv, ".bz2"sv, ".xz"sv},
                            extension) > 0;
}

}  // namespace drover
