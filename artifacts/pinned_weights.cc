#include "artifacts/pinned_weights.h"

#include "common/host.h"
#include "common/manifest_io.h"

namespace drover {
namespace {

constexpr int kFormatVersion = 1;

Path RecordOf(const Path& file) { return Path(file).concat(".json"); }

}  // namespace

bool IsPinned(const Path& file) { return Exists(file) && Exists(RecordOf(file)); }

absl::Status PinWeights(const StoredModel& model, const Path& file, bool in_use) {
  const Path aside = Path(file).concat(".partial-" + RandomToken().substr(0, 8));
  const absl::Status pinned = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const FileDigest digest, model.WriteWeights(aside));
    const auto earlier = ReadManifest<PinnedWeights>(RecordOf(file), kFormatVersion);
    if (in_use && !earlier.ok()) {
      return BadInput(
          "%s. Without it, the run cannot tell that its teacher is the same. Restore it, or train "
          "in a new folder.",
          earlier.status().message());
    }
    if (in_use && earlier->checksum() != digest.checksum) {
      return BadInput(
          "%s is missing, and the model that it was copied from has changed since. "
          "Restore either, or train in a new folder.",
          file.string());
    }
    PinnedWeights record;
    record.set_format_version(kFormatVersion);
    record.set_bytes(digest.bytes);
    record.set_checksum(digest.checksum);
    RETURN_IF_ERROR(RemoveRecursively(file));  // So that the record never describes another file.
    RETURN_IF_ERROR(WriteManifest(RecordOf(file), record));
    return RenameDurably(aside, file);
  }();
  RemoveRecursively(aside).IgnoreError();
  return pinned;
}

absl::StatusOr<StoredTensors> ReadPinnedWeights(const Path& file) {
  ASSIGN_OR_RETURN(const auto record, ReadManifest<PinnedWeights>(RecordOf(file), kFormatVersion));
  auto mapped = MappedFile::OpenVerified(file, {record.bytes(), record.checksum()});
  if (absl::IsDataLoss(mapped.status())) {
    return BadInput("%s. Delete it, and it is copied from the original again.",
                    mapped.status().message());
  }
  RETURN_IF_ERROR(mapped.status());
  return ParseSafetensors(*std::move(mapped), file);
}

}  // namespace drover
