#include "cli/job/finetune_record.h"

#include "common/json.h"

namespace drover {

constexpr int kFormatVersion = 2;

absl::StatusOr<FinetuneRecord> FinetuneRecord::Read(const Path& path) {
  ASSIGN_OR_RETURN(const Json json, ReadJsonObject(path));
  if (ValueOr(json, "format_version", 0).value_or(0) > kFormatVersion) {
    return BadInput("%s is from a newer Drover. Use that one, or choose a new --out.",
                    path.parent_path().string());
  }
  FinetuneRecord record;
  for (const Json& checksum : json.value("written", Json::array())) {
    if (checksum.is_string()) record.checksums_.insert(checksum.get<std::string>());
  }
  return record;
}

absl::Status FinetuneRecord::Write(const Path& path) const {
  return WriteFileAtomically(
      path, Dump({{"format_version", kFormatVersion}, {"written", checksums_}}) + "\n");
}

absl::Status FinetuneRecord::Add(const Path& file) {
  ASSIGN_OR_RETURN(const MappedFile mapped, MappedFile::Open(file));
  checksums_.insert(ChecksumOf(mapped.bytes()));
  return absl::OkStatus();
}

bool FinetuneRecord::Has(const Path& file) const {
  const absl::StatusOr<MappedFile> mapped = MappedFile::Open(file);
  return mapped.ok() && checksums_.contains(ChecksumOf(mapped->bytes()));
}

}  // namespace drover
