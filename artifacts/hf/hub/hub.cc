#include "artifacts/hf/hub/hub.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "artifacts/hf/config.h"
#include "artifacts/hf/hub/download.h"
#include "artifacts/hf/sentence_modules.h"
#include "artifacts/hf/weight_files.h"
#include "common/console.h"
#include "common/host.h"

namespace drover::hub {
namespace {

constexpr std::array kVocabularyFiles = {"vocab.txt", "spiece.model", "vocab.json",
                                         "tokenizer.json"};
constexpr std::array kSettingFiles = {"tokenizer_config.json", "special_tokens_map.json",
                                      "added_tokens.json", "merges.txt", "drover.json"};

// The size limit of every file except weights. ReadFile has the same limit for local files.
constexpr int64_t kMaxSettingFileBytes = 256 << 20;

// Returns the environment variable `name`, or `fallback` if it is empty or unset. A leading "~/" is
// expanded to the home folder.
std::string GetEnvOr(const char* name, const std::string& fallback) {
  const std::string value = GetEnv(name);
  if (value.starts_with("~/")) return GetEnv("HOME") + value.substr(1);
  return value.empty() ? fallback : value;
}

Path Home() {
  return GetEnvOr("HF_HOME",
                  GetEnvOr("XDG_CACHE_HOME", GetEnv("HOME") + "/.cache") + "/huggingface");
}

Path CacheFolder() {
  return Absolute(GetEnvOr("HF_HUB_CACHE", GetEnvOr("HUGGINGFACE_HUB_CACHE", Home() / "hub")));
}

// Returns the branch, tag or commit that a hub name selects.
std::string RevisionOf(const std::string& name) {
  const size_t at = name.find('@');
  return at == std::string::npos ? "main" : name.substr(at + 1);
}

std::string Token() {
  const std::string stored = ReadFile(GetEnvOr("HF_TOKEN_PATH", Home() / "token")).value_or("");
  return std::string(absl::StripAsciiWhitespace(GetEnvOr("HF_TOKEN", stored)));
}

bool IsOffline() {
  const std::string value =
      absl::AsciiStrToLower(GetEnvOr("HF_HUB_OFFLINE", GetEnv("TRANSFORMERS_OFFLINE")));
  return value == "1" || value == "true" || value == "yes" || value == "on";
}

// Returns whether `text` is a SHA-1 or SHA-256 in hexadecimal. The server's commits and digests
// become file names, so nothing else may be accepted.
bool IsDigest(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         std::ranges::all_of(text, absl::ascii_isxdigit);
}

// One revision of a hub model, and the model's folder in the cache. There, refs/REVISION names a
// commit, and snapshots/COMMIT has a link for each file to its contents in blobs/DIGEST.
class Repository {
 public:
  explicit Repository(const std::string& name)
      : name_(WithoutRevision(name)),
        revision_(RevisionOf(name)),
        endpoint_(absl::StripSuffix(GetEnvOr("HF_ENDPOINT", "https://huggingface.co"), "/")),
        folder_(CacheFolder() / ("models--" + absl::StrReplaceAll(name_, {{"/", "--"}}))) {}

  // Returns the hub's URL without any password, for use in messages.
  std::string endpoint() const { return WithoutCredentials(endpoint_); }
  const Path& folder() const { return folder_; }

  // Brings the cache up to the revision's latest commit, and returns the snapshot's folder. Returns
  // Unavailable if the hub cannot be reached.
  absl::StatusOr<Path> Update(ModelFiles files) {
    ASSIGN_OR_RETURN(const bool exists, Fetch(kHfConfigFile));
    if (!exists && revision_ != "main") {
      return BadInput("%s has no model %s with a revision %s. Check both names.", endpoint(), name_,
                      revision_);
    }
    if (!exists) {
      return BadInput("%s does not exist here, and %s has no such model. Check the name.", name_,
                      endpoint());
    }
    if (files == ModelFiles::kAll) {
      // Check that Drover supports the model before downloading its weights.
      RETURN_IF_ERROR(ReadHfConfig(snapshot() / kHfConfigFile).status());
      RETURN_IF_ERROR(FetchWeights());
    }
    for (const char* file : kVocabularyFiles) RETURN_IF_ERROR(Fetch(file).status());
    for (const char* file : kSettingFiles) RETURN_IF_ERROR(Fetch(file).status());
    RETURN_IF_ERROR(FetchSentenceModules(files));
    // The card only supplies the licence, so a model is usable without it.
    if (files == ModelFiles::kAll) Fetch("README.md").IgnoreError();
    RETURN_IF_ERROR(RecordCommit());
    return snapshot();
  }

  // Returns the revision's snapshot, if the cache has all of its `files`.
  std::optional<Path> Cached(ModelFiles files) {
    commit_ = RecordedCommit();
    const auto has = [&](const std::string& file) { return Exists(snapshot() / file); };
    if (!IsDigest(commit_) || !std::ranges::any_of(kVocabularyFiles, has)) return std::nullopt;
    if (files == ModelFiles::kWithoutWeights) return snapshot();
    const absl::StatusOr<Path> weights = FindHfWeightFile(snapshot());
    if (!weights.ok()) return std::nullopt;
    const absl::StatusOr<std::set<std::string>> shards = HfWeightShards(*weights);
    if (!shards.ok() || !std::ranges::all_of(*shards, has)) return std::nullopt;
    return snapshot();
  }

 private:
  Path snapshot() const { return folder_ / "snapshots" / commit_; }

  Path ref() const { return folder_ / "refs" / revision_; }

  std::string RecordedCommit() const {
    if (IsDigest(revision_)) return revision_;
    return std::string(absl::StripAsciiWhitespace(ReadFile(ref()).value_or("")));
  }

  absl::Status RecordCommit() const {
    if (IsDigest(revision_) || RecordedCommit() == commit_) return absl::OkStatus();
    RETURN_IF_ERROR(MakeFolders(ref().parent_path()));
    const absl::Status written = WriteFileAtomically(ref(), commit_);
    // Processes that waited for the same download write the file at the same time, and all but one
    // of the writes may fail. That is harmless if the file ends up right.
    return RecordedCommit() == commit_ ? absl::OkStatus() : written;
  }

  // Returns the request for `file`. The first reply pins the commit, so that all files come from
  // the same revision.
  HttpRequest RequestFor(const std::string& file) const {
    const std::string revision = absl::StrReplaceAll(revision_, {{"/", "%2F"}});
    return {.url = absl::StrCat(endpoint_, "/", name_, "/resolve/",
                                commit_.empty() ? revision : commit_, "/", file),
            .token = Token()};
  }

  absl::Status FetchWeights() {
    ASSIGN_OR_RETURN(const std::vector<std::string> files, HfWeightFileNames(snapshot()));
    for (const std::string& file : files) {
      ASSIGN_OR_RETURN(const bool exists, Fetch(file));
      if (!exists) continue;
      ASSIGN_OR_RETURN(const std::set<std::string> shards, HfWeightShards(snapshot() / file));
      for (const std::string& shard : shards) {
        if (shard != file) RETURN_IF_ERROR(Fetch(shard).status());
      }
      return absl::OkStatus();
    }
    return BadInput(
        "%s has no weights in safetensors or PyTorch's format: it lacks %s. Convert TensorFlow or "
        "Flax weights with Transformers 4.",
        name_, absl::StrJoin(files, ", "));
  }

  // Downloads what sentence-transformers adds to a model, if this one is of that library.
  absl::Status FetchSentenceModules(ModelFiles files) {
    ASSIGN_OR_RETURN(const bool exists, Fetch(kSentenceModulesFile));
    if (!exists) return absl::OkStatus();
    for (const std::string& file : SentenceModuleFiles(snapshot())) {
      if (files == ModelFiles::kAll || file.ends_with(".json")) {
        RETURN_IF_ERROR(Fetch(file).status());
      }
    }
    return absl::OkStatus();
  }

  // Downloads `file` if necessary, and links it into the snapshot. Returns false if the model has
  // no such file.
  absl::StatusOr<bool> Fetch(const std::string& file) {
    ASSIGN_OR_RETURN(HttpReply reply, HttpHead(RequestFor(file)));
    // For a Git LFS file, the hub's redirect already gives the size and checksum, so the status
    // from the storage server that it redirects to is ignored.
    const bool large = reply.headers.contains("x-linked-size");
    const bool linked = reply.headers.contains("x-linked-etag");
    if (!linked && reply.status == 404) return false;
    if (!large && reply.status != 200) return HttpError(reply.status);
    if (commit_.empty()) commit_ = reply.headers["x-repo-commit"];

    RemoteFile remote{
        .request = RequestFor(file),
        .label = absl::StrCat(name_, "/", file),
        .digest = absl::StrReplaceAll(reply.headers[linked ? "x-linked-etag" : "etag"],
                                      {{"W/", ""}, {"\"", ""}})};
    const char* size = large ? "x-linked-size" : "content-length";
    if (!IsDigest(commit_) || !IsDigest(remote.digest) ||
        !absl::SimpleAtoi(reply.headers[size], &remote.bytes) || remote.bytes < 0) {
      return absl::UnavailableError("its reply lacks the commit, the size or the checksum");
    }
    const bool weights = file.ends_with(".safetensors") || file.ends_with(".bin");
    if (!weights && remote.bytes > kMaxSettingFileBytes) {
      return BadInput("%s is larger than %d MiB, the limit for a file of settings or a vocabulary",
                      remote.label, kMaxSettingFileBytes >> 20);
    }
    const Path lock = folder_.parent_path() / ".locks" / folder_.filename() / remote.digest;
    RETURN_IF_ERROR(
        Download(remote, folder_ / "blobs" / remote.digest, Path(lock).concat(".lock")));

    const Path parent = (snapshot() / file).parent_path();
    RETURN_IF_ERROR(MakeFolders(parent));
    std::error_code error;
    create_symlink((folder_ / "blobs" / remote.digest).lexically_relative(parent),
                   snapshot() / file, error);
    if (!Exists(snapshot() / file)) {
      return Failure("cannot link %s: %s. Set HF_HOME to a folder that allows links.",
                     (snapshot() / file).string(), error.message());
    }
    return true;
  }

  absl::Status HttpError(int status) const {
    if (status != 401 && status != 403) {
      return absl::UnavailableError(absl::StrCat("it answers with status ", status));
    }
    return BadInput(
        "%s does not exist here, and %s refuses it (status %d). Check the name. A private or gated "
        "model needs a valid HF_TOKEN.",
        name_, endpoint(), status);
  }

  std::string name_;
  std::string revision_;
  std::string endpoint_;
  Path folder_;
  std::string commit_;
};

bool IsSpelledLikeHubName(const std::string& name) {
  const std::vector<std::string> parts = absl::StrSplit(WithoutRevision(name), '/');
  const std::vector<std::string> revision = absl::StrSplit(RevisionOf(name), '/');
  const auto is_word = [](const std::string& part) {
    return !part.empty() && absl::ascii_isalnum(part[0]) && std::ranges::all_of(part, [](char c) {
      return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
    });
  };
  const Path extension = Path(name).extension();
  return parts.size() <= 2 && std::ranges::all_of(parts, is_word) &&
         std::ranges::all_of(revision, is_word) && extension != ".txt" && extension != ".model" &&
         extension != ".json";
}

}  // namespace

bool IsHubName(const std::string& name) {
  return IsSpelledLikeHubName(name) && !Exists(*Path(name).begin());
}

std::string WithoutRevision(const std::string& name) { return name.substr(0, name.find('@')); }

absl::StatusOr<Path> FetchModel(const std::string& name, ModelFiles files) {
  if (!IsSpelledLikeHubName(name) || Exists(name)) return Path(name);
  if (!IsHubName(name)) {
    return BadInput(
        "%s does not exist. It is taken for a path, because ./%s does; for the hub's model of that "
        "name, work in another folder.",
        name, Path(name).begin()->string());
  }
  Repository repository(name);
  if (IsOffline()) {
    if (const std::optional<Path> cached = repository.Cached(files)) return *cached;
    return BadInput(
        "%s does not exist here or in %s with all its files, and %s forbids a download. Unset it "
        "on a "
        "machine with internet access.",
        name, repository.folder().string(),
        GetEnv("HF_HUB_OFFLINE").empty() ? "TRANSFORMERS_OFFLINE" : "HF_HUB_OFFLINE");
  }
  absl::StatusOr<Path> updated = repository.Update(files);
  if (!absl::IsUnavailable(updated.status())) return updated;
  const std::string cause =
      absl::StrCat("cannot use ", repository.endpoint(), " (", updated.status().message(), ")");
  if (const std::optional<Path> cached = repository.Cached(files)) {
    Say("warning: %s, so %s comes from the cache", cause, name);
    return *cached;
  }
  return Failure(
      "%s does not exist here or in the cache, and Drover %s. Check HF_ENDPOINT and the "
      "network, or give a folder.",
      name, cause);
}

}  // namespace drover::hub
