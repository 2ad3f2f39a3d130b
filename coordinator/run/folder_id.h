// Lets a record tell the run directory that it was written in from a copy of it.
#pragma once

#include "common/run_dir.h"
#include "coordinator/run/records.pb.h"

namespace drover {

FolderId IdOf(const RunDir& run);

// Whether `run` is a copy of the folder that `id` was taken of. Hosts may see one folder at
// different paths, and some file systems give it different inodes, so both must differ.
bool IsCopyOf(const FolderId& id, const RunDir& run);

}  // namespace drover
