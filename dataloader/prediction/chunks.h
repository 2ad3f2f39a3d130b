// The folder through which `drover predict` hands texts to its workers, and gets their answers.
//
// The texts are cut into chunks. A chunk's name is its number, and a checksum of its texts and of
// all else that its answers depend on. So a run that was stopped finds its answers again, and one
// with another model or other texts cannot mistake them for its own. NAME.texts waits for a worker,
// which replaces it with NAME.answers.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/files.h"
#include "dataloader/prediction/answers.pb.h"
#include "dataloader/task/items.pb.h"

namespace drover {

struct TextChunk {
  std::string name;
  LabelledItems items;
};

// Cuts a stream of items into chunks.
class Chunker {
 public:
  // `settings` identify the model and how it is applied. A chunk is full at `max_items`, or at
  // 128 bytes of text for each of those.
  Chunker(std::string settings, int max_items)
      : settings_(std::move(settings)), max_items_(max_items) {}

  // Adds an item, and returns its chunk if that is now full.
  std::optional<TextChunk> Add(const Item& item);

  // Returns the items that are not yet in a chunk, if there are any.
  std::optional<TextChunk> Flush();

 private:
  std::string settings_;
  int max_items_;
  int64_t chunks_ = 0;
  LabelledItems items_;
  std::string checksum_input_;  // The items, serialized without their file and line.
};

class ChunkFolder {
 public:
  explicit ChunkFolder(Path root) : root_(std::move(root)) {}

  const Path& root() const { return root_; }

  // Creates the folder for its owner alone or, if it exists, removes all but its answers. Returns
  // an error if something else has its name. Where the file system has locks, it also fails while
  // another process holds the result.
  using Lock = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  absl::StatusOr<Lock> Prepare() const;

  // Removes the folder, unless it has answers that a later run could use.
  void RemoveIfNoAnswers() const;

  bool HasAnswers(const std::string& name) const;
  absl::Status WriteTexts(const TextChunk& chunk) const;
  absl::StatusOr<LabelledItems> ReadTexts(const std::string& name) const;

  // Also removes the chunk's texts.
  absl::Status WriteAnswers(const std::string& name, const Answers& answers) const;

  // Removes the file and fails, unless it has that many `values`.
  absl::StatusOr<Answers> ReadAnswers(const std::string& name, int64_t values) const;

  // Returns the names of the waiting chunks that are the share of `rank`, in order.
  absl::StatusOr<std::vector<std::string>> Unanswered(int rank = 0, int workers = 1) const;

  // RecordedError returns the first error that a worker has recorded, or OK.
  void RecordError(const absl::Status& error) const;
  absl::Status RecordedError() const;

 private:
  Path root_;
};

}  // namespace drover
