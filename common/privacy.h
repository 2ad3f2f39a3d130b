// Keeps what is derived from text no more readable than that text.
#pragma once

#include <vector>

#include "common/files.h"

namespace drover {

// Tightens this process's umask, which its children inherit, so that nobody who cannot read every
// one of `sources` can read what it creates at `destination` from now on. Call it before the first
// write. A source's folders count too, except those that also hold `destination`.
void RestrictOutputToReadersOf(const std::vector<Path>& sources, const Path& destination);

}  // namespace drover
