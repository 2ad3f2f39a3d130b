// Keeps files that are derived from the user's text, such as shards and models, from being readable
// by more users than that text is.
#pragma once

#include <vector>

#include "common/files.h"

namespace drover {

// Tightens this process's umask, which its children inherit, so that only users who can read all of
// `sources` can read what it then creates at `destination`. The permissions of a source's parent
// folders count too, except folders that also contain `destination`. Call it before the first
// write.
void RestrictOutputToReadersOf(const std::vector<Path>& sources, const Path& destination);

}  // namespace drover
