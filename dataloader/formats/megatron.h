// Reads Megatron's indexed data sets: token ids in NAME.bin, and their sequences and documents in
// NAME.idx. The path of the .bin stands for the pair.
#pragma once

#include <cstdint>
#include <functional>

#include "common/files.h"
#include "dataloader/formats/documents.h"

namespace drover {

inline Path MegatronIndexOf(Path data) { return data.replace_extension(".idx"); }

// Returns whether `file` is an .idx that starts as Megatron's do.
bool IsMegatronIndex(const Path& file);

// Returns whether `file` is a .bin beside such an index.
bool IsMegatronData(const Path& file);

// Adds the documents of `data` to `documents`, with each sequence as one sentence. An id outside
// [0, vocab_size) is an error even with --skip-bad. `on_progress` is called with the number of
// bytes of `data` read so far.
absl::Status ReadMegatron(const Path& data, int vocab_size, Documents& documents,
                          const std::function<void(int64_t)>& on_progress);

}  // namespace drover
