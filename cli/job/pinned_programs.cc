#include "cli/job/pinned_programs.h"

#include <unistd.h>

#include "cluster/launch/installation.h"
#include "common/checksum.h"
#include "common/staged_folder.h"
#include "dataloader/formats/parquet.h"

namespace drover {
namespace {

namespace fs = std::filesystem;

// The GPU bundle has no Parquet reader.
std::vector<Path> Programs() {
  const Path parquet = OwnProgram().replace_filename(kParquetProgram);
  if (!Exists(parquet)) return {OwnProgram(), WorkerProgram()};
  return {OwnProgram(), WorkerProgram(), parquet};
}

}  // namespace

absl::StatusOr<Path> PinnedFolder(const Path& parent) {
  Checksum checksum;
  checksum.Update(BundledPrefix().value_or("").string());
  for (const Path& program : Programs()) {
    ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(program));
    checksum.Update(file.bytes());
  }
  return parent / ("bin-" + checksum.Hex().substr(0, 8));
}

absl::Status PinPrograms(const Path& pinned) {
  if (Exists(pinned)) return absl::OkStatus();
  const absl::Status created = CreateFolderAtomically(pinned, [](const Path& folder) {
    for (const Path& program : Programs()) {
      const Path copy = folder / program.filename();
      ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(program));
      RETURN_IF_ERROR(WriteFileAtomically(copy, file.bytes()));
      std::error_code error;
      fs::permissions(copy, static_cast<fs::perms>(0555), error);
      if (error) return FileError("set the permissions of", copy);
    }
    const std::optional<Path> prefix = BundledPrefix();
    const Path link = folder / kBundledPrefixName;
    if (prefix && ::symlink(prefix->c_str(), link.c_str()) != 0) return FileError("create", link);
    return absl::OkStatus();
  });
  return Exists(pinned) ? absl::OkStatus() : created;  // Another submit may have been quicker.
}

}  // namespace drover
