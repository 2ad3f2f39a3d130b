#include "dataloader/task/labelled_data.h"

#include <algorithm>

#include "common/console.h"
#include "dataloader/dataset.h"
#include "dataloader/task/encoder.h"
#include "dataloader/task/items.h"

namespace drover {
namespace {

// The largest published set then has few enough shards for an epoch to shuffle them as one group.
constexpr size_t kShardTokens = 1 << 24;

class LabelledSplitWriter {
 public:
  LabelledSplitWriter(Path prefix, const Vocabulary& vocabulary, SplitInfo& split)
      : prefix_(std::move(prefix)), vocabulary_(vocabulary), split_(split) {}

  absl::Status Add(std::span<const Example> sequences) {
    documents_.push_back(static_cast<uint32_t>(tokens_.size()));
    labels_.push_back(sequences[0].label);
    for (const Example& sequence : sequences) {
      sentences_.push_back(static_cast<uint32_t>(tokens_.size()));
      tokens_.insert(tokens_.end(), sequence.ids.begin(), sequence.ids.end());
    }
    return tokens_.size() < kShardTokens ? absl::OkStatus() : Flush();
  }

  absl::Status Flush() {
    if (tokens_.empty()) return absl::OkStatus();
    const Path path = absl::StrFormat("%s-%05d.bin", prefix_.string(), split_.shards_size());
    SplitInfo added;
    ShardInfo& shard = *added.add_shards();
    ASSIGN_OR_RETURN(shard, WriteShard(path, documents_, sentences_, tokens_, vocabulary_.size()));
    RETURN_IF_ERROR(WriteLabels(path, labels_, shard));
    added.set_documents(shard.documents());
    added.set_sentences(shard.sentences());
    added.set_tokens(shard.tokens());
    added.set_unknown_tokens(std::ranges::count(tokens_, vocabulary_.unknown));
    AppendSplit(added, split_);
    documents_.clear();
    sentences_.clear();
    tokens_.clear();
    labels_.clear();
    return absl::OkStatus();
  }

 private:
  Path prefix_;
  const Vocabulary& vocabulary_;
  SplitInfo& split_;
  std::vector<uint32_t> documents_;
  std::vector<uint32_t> sentences_;
  std::vector<TokenId> tokens_;
  std::vector<Label> labels_;
};

absl::Status WriteSplit(const Path& prefix, const Tokenizer& tokenizer, const TaskInfo& task,
                        const LabelledItems& items, SplitInfo& split,
                        std::span<int64_t> token_counts) {
  const std::string name = prefix.filename().string();
  const size_t together = SequencesPerExample(SpecOf(task.task()).head);
  ItemEncoder encoder(tokenizer, task);
  LabelledSplitWriter writer(prefix, tokenizer.vocabulary(), split);
  for (int i = 0; i < items.items_size(); ++i) {
    if (i % 1024 == 0) {
      ShowProgress(absl::StrFormat("%s: tokenizing %d of %d", name, i, items.items_size()));
    }
    ASSIGN_OR_RETURN(const EncodedItem encoded, encoder.Encode(items.items(i)));
    for (size_t first = 0; first < encoded.sequences.size(); first += together) {
      RETURN_IF_ERROR(writer.Add(std::span(encoded.sequences).subspan(first, together)));
    }
    for (const Example& sequence : encoded.sequences) {
      for (const TokenId id : sequence.ids) ++token_counts[id];
    }
  }
  ClearProgress();
  encoder.SayLosses(name);
  return writer.Flush();
}

}  // namespace

absl::Status WriteLabelledData(const Path& folder, const Tokenizer& tokenizer, const TaskInfo& task,
                               const LabelledItems& train, const LabelledItems& dev) {
  DatasetManifest manifest;
  *manifest.mutable_task() = task;
  std::vector<int64_t> token_counts(tokenizer.vocabulary().size());
  RETURN_IF_ERROR(
      WriteSplit(folder / "dev", tokenizer, task, dev, *manifest.mutable_heldout(), token_counts));
  std::ranges::fill(token_counts, 0);
  RETURN_IF_ERROR(WriteSplit(folder / "train", tokenizer, task, train, *manifest.mutable_train(),
                             token_counts));
  RETURN_IF_ERROR(WriteFileAtomically(folder / kDevItemsFile, StoredItems(dev)));
  return Dataset::Finish(folder, manifest, tokenizer, token_counts);
}

}  // namespace drover
