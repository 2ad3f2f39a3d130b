// Reads files that have a word and its tags on each line, as CoNLL's shared tasks do, into a record
// for each sentence.
#pragma once

#include <string>

#include "dataloader/formats/records.h"
#include "dataloader/formats/text_file.h"

namespace drover {

// Whether `file` has a word on each line. If it `has_tags` for certain, that is true of any file
// but JSON, Parquet, Arrow and a table with a sentence in each row.
bool IsConll(const TextFile& file, const ReadOptions& options, bool has_tags);

// Passes each sentence to `handler`, as a record with a list for each column. The columns have the
// names in the file's header. Without one, the words are `tokens`, the last column is `tags`, and
// the others, and any that handler.numbered_columns has, are named by their numbers from 1.
absl::Status ReadConll(TextFile& file, Rejections& rejections, const RecordHandler& handler);

}  // namespace drover
