// Reads the files that a model is applied to, as records that each have a text or a pair.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "dataloader/task/read_items.h"

namespace drover {

// One record of the output, before it has its prediction.
struct InputRecord {
  const Json& fields;
  // The JSON object that `fields` were parsed from, if they are just that. Otherwise empty.
  std::string_view json;
  const Item* item = nullptr;  // Null if the record has no text, and so gets no prediction.
};

using InputSink = std::function<absl::Status(const InputRecord&)>;

struct InputSummary {
  std::optional<Columns> columns;  // Those of the last file, if its task has columns.
  CorpusSummary left_out;
};

// Passes each record of `files` to `sink` in order. Labels are not read. `pairs` says whether the
// model reads two texts, if that is known. Without `exact_fields`, a Parquet or Arrow record has
// flat columns, which are faster to read.
absl::StatusOr<InputSummary> ReadInputs(std::span<const Path> files, const TaskReadOptions& reading,
                                        std::optional<bool> pairs, bool exact_fields,
                                        const InputSink& sink);

}  // namespace drover
