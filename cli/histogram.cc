#include "cli/histogram.h"

#include <array>
#include <bit>

#include "common/console.h"

namespace drover {

absl::StatusOr<Json> DocumentLengths(const Dataset& data) {
  std::array<int64_t, 64> counts{};  // By the bits in the length.
  const SplitInfo& train = data.info(Split::kTrain);
  int64_t current = 0;
  uint64_t length = 0;
  for (int i = 0; i < train.shards_size(); ++i) {
    ShowProgress("measuring " + train.shards(i).file());
    ASSIGN_OR_RETURN(const auto shard, data.OpenShard(Split::kTrain, i));
    for (int64_t k = 0; k < shard->documents(); ++k) {
      const int64_t number = train.shards(i).first_document() + k;
      if (std::exchange(current, number) != number)
        ++counts[std::bit_width(std::exchange(length, 0))];
      length += shard->Document(k).size();
    }
  }
  ++counts[std::bit_width(length)];
  ClearProgress();

  Json lengths = Json::array();
  for (int64_t bits = 1, left = train.documents(); left > 0; left -= counts[bits++]) {
    if (counts[bits] == 0 && lengths.empty()) continue;
    const int64_t least = int64_t{1} << (bits - 1);
    lengths.push_back(
        {{"min_tokens", least}, {"max_tokens", (2 * least) - 1}, {"documents", counts[bits]}});
  }
  return lengths;
}

void PrintHistogram(const Json& lengths, const std::string& indent) {
  int64_t most = 1;
  for (const Json& bin : lengths) most = std::max<int64_t>(most, bin["documents"]);
  for (const Json& bin : lengths) {
    absl::PrintF("%s%9s to %-9s %-40s %s\n", indent, WithCommas(bin["min_tokens"]),
                 WithCommas(bin["max_tokens"]),
                 std::string(CeilDiv(40 * bin["documents"].get<int64_t>(), most), '#'),
                 WithCommas(bin["documents"]));
  }
}

}  // namespace drover
