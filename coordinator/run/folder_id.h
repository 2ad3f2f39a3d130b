// Detects that a run directory is a copy, so that the status and Slurm job recorded in it are not
// taken for its own.
#pragma once

#include "common/run_dir.h"
#include "coordinator/run/records.pb.h"

namespace drover {

// Returns the run directory's absolute path and inode. The inode is 0 if it cannot be read.
FolderId IdOf(const RunDir& run);

// Whether `run` is a copy of the folder that `id` was taken of. Hosts may see one folder at
// different paths, and some file systems give it different inodes, so both must differ.
bool IsCopyOf(const FolderId& id, const RunDir& run);

}  // namespace drover
