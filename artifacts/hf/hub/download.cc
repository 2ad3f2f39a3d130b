#include "artifacts/hf/hub/download.h"

#include <openssl/evp.h>
#include <sys/file.h>

#include <array>
#include <fstream>
#include <optional>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/clock.h"
#include "common/console.h"

namespace drover::hub {
namespace {

constexpr int kMaxTriesWithoutProgress = 3;
constexpr double kLockSeconds = 3600;

using Lock = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

absl::StatusOr<Lock> TakeLock(const Path& path, const std::string& label) {
  RETURN_IF_ERROR(MakeFolders(path.parent_path()));
  Lock lock(std::fopen(path.c_str(), "ae"), &std::fclose);
  if (lock == nullptr) return FileError("open", path);
  for (const Stopwatch waited;
       ::flock(::fileno(lock.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;) {
    if (waited.seconds() > kLockSeconds) {
      return Failure("another process has held %s for %s. End it, and run the command again.",
                     path.string(), HumanSeconds(kLockSeconds));
    }
    ShowProgress("waiting for another process that is downloading " + label);
    SleepFor(0.1);
  }
  ClearProgress();
  return lock;
}

// Returns the file's size in bytes, or -1 if there is no such file.
int64_t SizeOf(const Path& path) {
  std::error_code ignored;
  return static_cast<int64_t>(file_size(path, ignored));
}

std::string DigestOf(const Path& path, bool as_git_blob) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), &EVP_MD_CTX_free);
  EVP_DigestInit(hash.get(), as_git_blob ? EVP_sha1() : EVP_sha256());
  if (as_git_blob) {
    const std::string header = absl::StrCat("blob ", SizeOf(path));
    EVP_DigestUpdate(hash.get(), header.c_str(), header.size() + 1);
  }
  std::string buffer(1 << 20, '\0');
  for (std::ifstream file(path, std::ios::binary); file;) {
    file.read(buffer.data(), std::ssize(buffer));
    EVP_DigestUpdate(hash.get(), buffer.data(), file.gcount());
  }
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  EVP_DigestFinal(hash.get(), digest.data(), &size);
  return absl::BytesToHexString(AsBytes(digest).substr(0, size));
}

// Makes one request for the bytes that `partial` lacks, and appends them. If the server ignores the
// range, the file is rewritten from its start. Returns Unavailable if a retry might get further.
absl::Status DownloadRemainder(const RemoteFile& file, const Path& partial) {
  int64_t have = std::max<int64_t>(0, SizeOf(partial));
  std::optional<FileWriter> writer;
  const auto take = [&](int status, std::string_view bytes) -> absl::Status {
    if (status != 200 && status != 206) return absl::OkStatus();
    if (!writer) {
      using Mode = FileWriter::Mode;
      if (status == 200) have = 0;
      ASSIGN_OR_RETURN(writer,
                       FileWriter::Open(partial, have > 0 ? Mode::kAppend : Mode::kReplace));
    }
    have += std::ssize(bytes);
    if (have > file.bytes) return Failure("the server sent more than it announced");
    ShowProgress(absl::StrFormat("downloading %s: %s of %s", file.label, HumanBytes(have),
                                 HumanBytes(file.bytes)));
    return writer->Write(bytes);
  };
  const absl::StatusOr<int> status = HttpGet(file.request, have, take);
  ClearProgress();
  if (writer) RETURN_IF_ERROR(std::move(*writer).Close().status());
  RETURN_IF_ERROR(status.status());
  if (have == file.bytes) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("the reply, of status ", *status, ", was not whole"));
}

// Retries until `partial` is complete, or several requests in a row make no progress. libcurl does
// not retry by itself.
absl::Status DownloadWithRetries(const RemoteFile& file, const Path& partial) {
  if (SizeOf(partial) > file.bytes || file.bytes == 0) {
    RETURN_IF_ERROR(WriteFileAtomically(partial, ""));
  }
  if (file.bytes > 1'000'000) {
    Say("downloading %s (%s)%s", file.label, HumanBytes(file.bytes),
        SizeOf(partial) > 0 ? ", going on from " + HumanBytes(SizeOf(partial)) : "");
  }
  int64_t max_bytes = SizeOf(partial);
  for (int failures = 0; SizeOf(partial) < file.bytes;) {
    const absl::Status status = DownloadRemainder(file, partial);
    if (!absl::IsUnavailable(status)) return Annotate(status, "downloading " + file.label);
    failures = SizeOf(partial) > max_bytes ? 0 : failures + 1;
    max_bytes = std::max(max_bytes, SizeOf(partial));
    if (failures == kMaxTriesWithoutProgress) {
      return Failure("downloading %s failed: %s. Run the command again to go on from there.",
                     file.label, status.message());
    }
    SleepFor(0.5 * failures);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Download(const RemoteFile& file, const Path& path, const Path& lock) {
  if (SizeOf(path) == file.bytes) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Lock held, TakeLock(lock, file.label));
  if (SizeOf(path) == file.bytes) return absl::OkStatus();

  const Path partial = Path(path).concat(".incomplete");
  RETURN_IF_ERROR(MakeFolders(path.parent_path()));
  RETURN_IF_ERROR(DownloadWithRetries(file, partial));
  if (const std::string digest = DigestOf(partial, /*as_git_blob=*/file.digest.size() == 40);
      digest != file.digest) {
    RETURN_IF_ERROR(RemoveRecursively(partial));
    return Failure("%s arrived damaged: its checksum is %s instead of %s. Run the command again.",
                   file.label, digest, file.digest);
  }
  return RenameDurably(partial, path);
}

}  // namespace drover::hub
