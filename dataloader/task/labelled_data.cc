#include "dataloader/task/labelled_data.h"

#include <fnmatch.h>

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "common/random.h"
#include "dataloader/task/item_encoder.h"
#include "dataloader/tokenizer/unigram_tokenizer.h"
#include "dataloader/tokenizer/wordpiece.h"

namespace drover {
namespace {

// The tokens in a shard. At this size, even the largest published task has few enough shards for an
// epoch to shuffle them all together.
constexpr size_t kShardTokens = 1 << 24;

// Writes one split's examples as shards named PREFIX-00000.bin and so on, and lists them in
// `split`.
class LabelledSplitWriter {
 public:
  LabelledSplitWriter(Path prefix, const Vocabulary& vocabulary, Head head, SplitInfo& split)
      : prefix_(std::move(prefix)),
        vocabulary_(vocabulary),
        has_lists_(head == HEAD_TOKENS || head == HEAD_MULTILABEL),
        split_(split) {
    // Leave space for one more example of the greatest length, so that the buffer never regrows.
    tokens_.reserve(kShardTokens + (kChoices << 16));
  }

  // Adds one example: a single sequence, or the sequences of all its choices or texts.
  absl::Status Add(std::span<const Example> sequences) {
    documents_.push_back(static_cast<uint32_t>(tokens_.size()));
    Label& label = labels_.emplace_back(sequences[0].label);
    if (has_lists_) {
      label.index = static_cast<int32_t>(targets_.size());
      targets_.insert(targets_.end(), sequences[0].targets.begin(), sequences[0].targets.end());
      label.last = static_cast<int32_t>(targets_.size());
    }
    for (const Example& sequence : sequences) {
      sentences_.push_back(static_cast<uint32_t>(tokens_.size()));
      tokens_.insert(tokens_.end(), sequence.ids.begin(), sequence.ids.end());
    }
    return std::max(tokens_.size(), targets_.size()) < kShardTokens ? absl::OkStatus() : Flush();
  }

  absl::Status Flush() {
    if (tokens_.empty()) return absl::OkStatus();
    const Path path = absl::StrFormat("%s-%05d.bin", prefix_.string(), split_.shards_size());
    SplitInfo added;
    ShardInfo& shard = *added.add_shards();
    ASSIGN_OR_RETURN(shard, WriteShard(path, documents_, sentences_, tokens_, vocabulary_.size()));
    RETURN_IF_ERROR(WriteLabels(path, labels_, targets_, shard));
    added.set_documents(shard.documents());
    added.set_sentences(shard.sentences());
    added.set_tokens(shard.tokens());
    added.set_unknown_tokens(std::ranges::count(tokens_, vocabulary_.unknown));
    AppendSplit(added, split_);
    documents_.clear();
    sentences_.clear();
    tokens_.clear();
    labels_.clear();
    targets_.clear();
    return absl::OkStatus();
  }

 private:
  Path prefix_;
  const Vocabulary& vocabulary_;
  bool has_lists_;  // Whether the labels are in Example::targets.
  SplitInfo& split_;
  std::vector<uint32_t> documents_;
  std::vector<uint32_t> sentences_;
  std::vector<TokenId> tokens_;
  std::vector<Label> labels_;
  std::vector<Target> targets_;
};

// Encodes `items` into the shards of one split, and adds their tokens to `token_counts`, which is
// indexed by token id. Returns the length of the longest sequence.
absl::StatusOr<int> WriteSplit(const Path& prefix, const Tokenizer& tokenizer,
                               const LabelledDataOptions& options, const ItemStream& items,
                               SplitInfo& split, std::span<int64_t> token_counts) {
  ItemEncoder encoder(tokenizer, options.task);
  LabelledSplitWriter writer(prefix, tokenizer.vocabulary(), SpecOf(items.task).head, split);
  RETURN_IF_ERROR(items.for_each([&](const Item& item) -> absl::Status {
    ASSIGN_OR_RETURN(const EncodedItem encoded, encoder.EncodeWithLabels(item));
    const size_t per_example = encoded.sequences_per_example;
    for (size_t first = 0; first < encoded.sequences.size(); first += per_example) {
      RETURN_IF_ERROR(writer.Add(std::span(encoded.sequences).subspan(first, per_example)));
    }
    for (const Example& sequence : encoded.sequences) {
      for (const TokenId id : sequence.ids) ++token_counts[id];
    }
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(encoder.CheckUnknownTokens(items.files, options.max_unknown));
  encoder.SayTruncatedAndUnknown(prefix.filename().string());
  RETURN_IF_ERROR(writer.Flush());
  return encoder.longest();
}

// Whether `file` is a shard or a vocabulary file. An earlier data set may have had more shards or
// another kind of tokenizer, so the new files would not overwrite all of these.
bool IsShardOrVocabulary(const Path& file) {
  const std::string name = file.filename().string();
  if (file.parent_path().filename() == "tokenizer") {
    return name == kSentencePieceFile || name == kWordPieceFile || name == kTokenizerJsonFile;
  }
  return ::fnmatch("@(train|dev)-[0-9][0-9][0-9][0-9][0-9].bin?(.labels|.index)", name.c_str(),
                   FNM_EXTMATCH) == 0;
}

}  // namespace

absl::Status WriteLabelledData(const Path& folder, const Tokenizer& tokenizer,
                               const LabelledDataOptions& options, const ItemStream& train,
                               const LabelledItems& dev) {
  DatasetManifest manifest;
  std::vector<int64_t> token_counts(tokenizer.vocabulary().size());
  ASSIGN_OR_RETURN(const int longest_train, WriteSplit(folder / "train", tokenizer, options, train,
                                                       *manifest.mutable_train(), token_counts));
  LabelledDataOptions fitted = options;
  const auto shrink_to = [&](int length) {
    fitted.task.set_length(
        std::min(fitted.task.length(), std::max({options.shortest, longest_train, length})));
  };
  shrink_to(options.trained_length);
  std::vector<int64_t> dev_counts(token_counts.size());
  ASSIGN_OR_RETURN(const int longest_dev,
                   WriteSplit(folder / "dev", tokenizer, fitted, StreamOf(dev),
                              *manifest.mutable_heldout(), dev_counts));
  shrink_to(longest_dev);
  *manifest.mutable_task() = fitted.task;
  RETURN_IF_ERROR(WriteFileAtomically(folder / kDevItemsFile, SerializeItems(dev)));
  // Read the file back now, so that a problem with it does not first show after training.
  RETURN_IF_ERROR(LoadItems(folder / kDevItemsFile).status());
  return Dataset::Finish(folder, manifest, tokenizer, token_counts);
}

absl::Status MoveLabelledData(const Path& from, const Path& to) {
  if (const Path dev = to / kDevItemsFile; Exists(dev) && !LoadItems(dev).ok()) {
    return BadInput("%s is not as Drover wrote it, and is in the way. Move or remove it.",
                    dev.string());
  }
  RETURN_IF_ERROR(MakeFolders(to));
  ASSIGN_OR_RETURN(const std::vector<Path> earlier, ListFolder(to));
  for (const Path& file : earlier) {
    if (IsShardOrVocabulary(file)) RETURN_IF_ERROR(RemoveRecursively(file));
  }
  ASSIGN_OR_RETURN(const std::vector<Path> entries, ListFolder(from));
  for (const Path& entry : entries) {
    const Path target = to / entry.filename();
    RETURN_IF_ERROR(IsFolder(entry) ? MoveLabelledData(entry, target)
                                    : RenameDurably(entry, target));
  }
  return RemoveRecursively(from);
}

absl::StatusOr<int64_t> CountSharedWithTraining(const ItemStream& items, TaskInfo task,
                                                const Dataset& data) {
  // Truncate the items as the training examples were truncated, or long ones could not match.
  task.set_length(data.manifest().task().length());
  ItemEncoder encoder(data.tokenizer(), task);
  absl::flat_hash_map<uint64_t, int64_t> items_by_hash;
  RETURN_IF_ERROR(items.for_each([&](const Item& item) -> absl::Status {
    ASSIGN_OR_RETURN(const EncodedItem encoded, encoder.Encode(item));
    uint64_t hash = 0;
    // A question with several windows is matched by its first window alone.
    for (const Example& sequence :
         std::span(encoded.sequences).first(encoded.sequences_per_example)) {
      for (const TokenId id : sequence.ids) hash = Mix64(hash ^ id);
    }
    ++items_by_hash[hash];
    return absl::OkStatus();
  }));

  int64_t shared = 0;
  std::vector<TokenId> ids;
  for (int i = 0; i < data.info(Split::kTrain).shards_size(); ++i) {
    ASSIGN_OR_RETURN(const auto shard, data.OpenShard(Split::kTrain, i));
    for (int64_t document = 0; document < shard->documents(); ++document) {
      ids.clear();
      RETURN_IF_ERROR(shard->ReadTokens(shard->Document(document), ids));
      uint64_t hash = 0;
      for (const TokenId id : ids) hash = Mix64(hash ^ id);
      if (const auto found = items_by_hash.extract(hash)) shared += found.mapped();
    }
  }
  return shared;
}

}  // namespace drover
