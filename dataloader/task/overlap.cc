#include "dataloader/task/overlap.h"

#include "absl/container/flat_hash_map.h"
#include "common/random.h"
#include "dataloader/task/encoder.h"

namespace drover {

absl::StatusOr<int64_t> CountSharedWithTraining(const ItemStream& items, TaskInfo task,
                                                const Dataset& data) {
  task.set_length(data.manifest().task().length());  // So that long texts are cut alike.
  const size_t together = SequencesPerExample(SpecOf(task.task()).head);
  ItemEncoder encoder(data.tokenizer(), task);
  absl::flat_hash_map<uint64_t, int64_t> items_by_hash;
  RETURN_IF_ERROR(items.for_each([&](const Item& item) -> absl::Status {
    ASSIGN_OR_RETURN(const EncodedItem encoded, encoder.Encode(item));
    uint64_t hash = 0;
    // Of a passage's windows, the first stands for all.
    for (const Example& sequence : std::span(encoded.sequences).first(together)) {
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
