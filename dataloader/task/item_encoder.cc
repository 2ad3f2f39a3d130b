#include "dataloader/task/item_encoder.h"

#include "common/console.h"

namespace drover {

absl::StatusOr<EncodedItem> ItemEncoder::Encode(const Item& item) {
  const int second_texts = task_.pairs() ? SequencesPerExample(SpecOf(task_.task()).head) : 0;
  if (item.second_texts_size() != second_texts && task_.task() != TASK_EMBED) {
    return BadInput(
        "%s: only one of this and the training data has pairs. Give --text-column, and "
        "--pair-column for pairs.",
        item.where());
  }
  EncodedItem encoded = reader_.Encode(item, builder_);
  const EncodingStats stats = builder_.TakeStats();
  TokenCounts& counts = tokens_by_file_[item.file()];
  counts.all += stats.tokens;
  counts.unknown += stats.unknown_tokens;
  ++items_;
  truncated_items_ += stats.truncated ? 1 : 0;
  return encoded;
}

absl::StatusOr<EncodedItem> ItemEncoder::EncodeWithLabels(const Item& item) {
  ASSIGN_OR_RETURN(EncodedItem encoded, Encode(item));
  RETURN_IF_ERROR(reader_.AddLabels(item, classes_, encoded));
  return encoded;
}

absl::Status ItemEncoder::CheckUnknownTokens(const std::vector<std::string>& files,
                                             double max_share) const {
  for (const auto& [file, counts] : tokens_by_file_) {
    const auto [all, unknown] = std::pair<double, double>(counts.all, counts.unknown);
    if (unknown <= max_share * all) continue;
    return BadInput(
        "%s: %.1f%% of the tokens are unknown, so the model's vocabulary does not match this text. "
        "Use a model that knows its language, or raise --max-unknown from %g.",
        files.at(file), 100 * unknown / all, max_share);
  }
  return absl::OkStatus();
}

ItemEncoder::TokenCounts ItemEncoder::token_counts() const {
  TokenCounts total;
  for (const auto& [file, counts] : tokens_by_file_) {
    total.all += counts.all;
    total.unknown += counts.unknown;
  }
  return total;
}

void ItemEncoder::SayTruncatedAndUnknown(std::string_view prefix) const {
  if (truncated_items_ > 0) {
    Say("%s: %s of %s %s are cut off to fit a length of %d", prefix, WithCommas(truncated_items_),
        WithCommas(items_), reader_.truncated_noun(), task_.length());
  }
  if (const TokenCounts total = token_counts(); total.unknown > 0) {
    Say("%s: %s of %s tokens are unknown to the model", prefix, WithCommas(total.unknown),
        WithCommas(total.all));
  }
}

}  // namespace drover
