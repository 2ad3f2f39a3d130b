// Streams the documents of a corpus's files. The end of a file ends a document.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/clock.h"
#include "dataloader/formats/corpus_files.h"
#include "dataloader/formats/text_file.h"

namespace drover {

// The text that a command was given, and how to read it.
struct Corpus {
  // Files, or folders to search recursively. Hidden entries of a folder are ignored.
  std::vector<Path> inputs;
  ReadOptions reading;
};

// Returns BadInput if a folder in `inputs` holds both a training and an evaluation split, such as
// train.jsonl beside test.jsonl.
absl::Status CheckEachIsOneSplit(const std::vector<Path>& inputs);

// Keeps the output in `out` from being readable by users who cannot read `files`, which may include
// standard input. See RestrictOutputToReadersOf in common/privacy.h.
void RestrictOutputToCorpus(std::vector<Path> files, const Path& out);

// Returns BadInput if the output folder `out` lies inside one of `inputs`, where it would be read
// as part of the corpus.
absl::Status CheckOutsideCorpus(const Path& out, const std::vector<Path>& inputs);

// Reads the files of a corpus one after another. It shows a progress bar, and prints each format
// the first time that a file has it.
class CorpusReader {
 public:
  // `files` are all those that Read will be given; their sizes scale the progress bar. Read skips
  // the files in `metadata`. `command`, such as "prepare", begins each message. With a
  // `vocab_size`, the corpus may also be token ids of a vocabulary of that size.
  CorpusReader(ReadOptions options, std::string command, std::span<const Path> files,
               std::set<Path> metadata, int vocab_size = 0);
  ~CorpusReader();

  // Passes each paragraph of `file` to `sink` in order. Stops at the first error, which names the
  // file and line.
  absl::Status Read(const Path& file, const ParagraphSink& sink);

  // Call this between the held-out files and the training files. It keeps the check for ambiguous
  // small files from comparing a file of one split with a file of the other.
  void StartSplit() { small_file_of_lines_.clear(); }

  CorpusSummary summary;  // Counts for the files read so far.

 private:
  void ShowBytes(int64_t bytes) const;
  absl::Status CheckDocumentsAreClear(const Path& file, const TextFile& text);
  void PrintFormatIfNew(const Path& file, Format format, const std::string& field);

  ReadOptions options_;
  std::string command_;
  std::set<Path> metadata_;
  int vocab_size_;
  // The last small file read as a document a line that could also be a single document.
  Path small_file_of_lines_;
  int64_t total_bytes_ = 0;
  int64_t finished_bytes_ = 0;
  Stopwatch stopwatch_;
  // The formats and metadata file names that have been printed, so that each is printed once.
  std::set<std::string> printed_;
};

// Passes each paragraph of the corpus to `sink` in order, and returns the counts of files and of
// what was left out. Returns BadInput for a corpus without any text.
absl::StatusOr<CorpusSummary> ReadCorpus(const Corpus& corpus, const std::string& command,
                                         const ParagraphSink& sink);

// Returns the error for a corpus, `inputs`, in which no text was found.
absl::Status EmptyCorpus(const std::vector<Path>& inputs, const CorpusSummary& summary);

// Prints how many records or documents were left out, and why, or that none was.
void PrintDropped(const std::string& command, const CorpusSummary& summary);

}  // namespace drover
