#include "dataloader/example_builder.h"

#include <algorithm>

#include "absl/log/check.h"
#include "dataloader/text_ends.h"
#include "dataloader/window.h"

namespace drover {

ExampleBuilder::ExampleBuilder(const Dataset& data, Split split, ExampleSpec spec)
    : data_(data), split_(split), spec_(std::move(spec)) {
  CHECK_GE(data.tokenizer().sequence_template().SpecialTokenCount(spec_.has_pairs()),
           spec_.reserved_tokens());
}

absl::StatusOr<std::vector<Example>> ExampleBuilder::Build(
    std::span<const WindowRange> ranges) const {
  std::vector<ExampleId> ids;
  for (const WindowRange& range : ranges) ListExamples(data_.info(split_), spec_, range, ids);
  // The windows are scattered over the shards. Asking for all of them first lets storage fetch them
  // in parallel.
  for (const ExampleId& id : ids) RETURN_IF_ERROR(Prefetch(id));
  std::vector<Example> examples;
  examples.reserve(ids.size());
  for (const ExampleId& id : ids) {
    if (data_.manifest().has_task()) {
      RETURN_IF_ERROR(WithDataRemedy(AppendStored(id, examples)));
    } else {
      absl::StatusOr<Example> example = spec_.crosses_documents() ? BuildJoined(id) : BuildOne(id);
      if (!example.ok()) return WithDataRemedy(example.status());
      examples.push_back(*std::move(example));
    }
  }
  return examples;
}

absl::StatusOr<std::vector<Example>> ExampleBuilder::BuildSamples(Range samples) const {
  return Build(order().Slice(samples));
}

absl::Status ExampleBuilder::Prefetch(const ExampleId& id) const {
  ASSIGN_OR_RETURN(const auto shard, data_.OpenShard(split_, id.shard));
  if (data_.manifest().has_task()) {
    shard->Prefetch(shard->Document(id.window));
    return absl::OkStatus();
  }
  const Range tokens = spec_.crosses_documents()
                           ? FindNominalJoinedWindow(*shard, spec_, id.window)
                           : FindNominalWindow(*shard, spec_, id.window).tokens;
  shard->Prefetch({tokens.begin - spec_.slack(), tokens.end + spec_.slack()});
  return absl::OkStatus();
}

Range ExampleBuilder::NspNegativeDocuments(int shard) const {
  const SplitInfo& split = data_.info(split_);
  Range shards{.begin = 0, .end = split.mix().empty() ? split.shards_size() : 0};
  for (const MixComponent& part : split.mix()) {
    if (part.weight() == 0 && shard < shards.end) break;
    if (part.weight() == 0) shards.begin = shards.end;
    shards.end += part.shards();
  }
  const ShardInfo& last = split.shards(static_cast<int>(shards.end) - 1);
  return {.begin = split.shards(static_cast<int>(shards.begin)).first_document(),
          .end = last.first_document() + last.documents()};
}

uint64_t ExampleBuilder::KeyOf(const ExampleId& id) const {
  return Key(RngPurpose::kExample, spec_.seed, spec_.length, id.epoch,
             ShardKey(data_.info(split_), id.shard), id.window);
}

absl::Status ExampleBuilder::AppendStored(const ExampleId& id,
                                          std::vector<Example>& examples) const {
  ASSIGN_OR_RETURN(const auto shard, data_.OpenShard(split_, id.shard));
  const Range document = shard->Document(id.window);
  ASSIGN_OR_RETURN(const auto bounds, shard->SentenceBounds(document.begin, document.end));
  for (size_t i = 1; i < bounds.size(); ++i) {
    Example& example = examples.emplace_back();
    example.key = Key(KeyOf(id), i);
    const Label& label = shard->labels()[id.window];
    if (const std::span targets = shard->targets(); targets.empty()) {
      example.label = label;
    } else {
      example.targets.assign(targets.begin() + label.index, targets.begin() + label.last);
    }
    RETURN_IF_ERROR(shard->ReadTokens({bounds[i - 1], bounds[i]}, example.ids));
    example.first_segment_length =
        data_.tokenizer().sequence_template().FirstSegmentLength(example.ids);
    example.own_tokens = example.own_tokens_used = static_cast<int>(example.ids.size());
  }
  return absl::OkStatus();
}

absl::StatusOr<Example> ExampleBuilder::BuildJoined(const ExampleId& id) const {
  ASSIGN_OR_RETURN(const auto shard, data_.OpenShard(split_, id.shard));
  ASSIGN_OR_RETURN(const JoinedWindow window, FindJoinedWindow(*shard, spec_, id.window));
  std::vector<TokenId> text;
  for (const Range part : window.parts) {
    if (!text.empty()) text.push_back(data_.tokenizer().vocabulary().sep);
    RETURN_IF_ERROR(shard->ReadTokens(part, text));
  }
  const auto own_tokens = static_cast<int>(window.own_tokens);
  Example example{.key = KeyOf(id), .own_tokens = own_tokens, .own_tokens_used = own_tokens};
  Random random(example.key);
  SetMaskedIds(data_.tokenizer().sequence_template().Build(text), example, random);
  return example;
}

void ExampleBuilder::SetMaskedIds(TokenSequence sequence, Example& example, Random& random) const {
  example.ids = std::move(sequence.ids);
  example.first_segment_length = sequence.first_segment_length;
  example.targets =
      Mask(example.ids, data_.tokenizer().vocabulary(), spec_, random, data_.unigram_losses());
}

absl::StatusOr<Example> ExampleBuilder::BuildOne(const ExampleId& id) const {
  Example example{.key = KeyOf(id)};
  Random random(example.key);

  Segment a;
  ASSIGN_OR_RETURN(a.shard, data_.OpenShard(split_, id.shard));
  ASSIGN_OR_RETURN(const Window window, FindWindow(*a.shard, spec_, id.window));
  a.tokens = window.tokens;
  example.own_tokens = static_cast<int>(window.next_begin - window.tokens.begin);
  // RoBERTa's template for pairs takes one more position than the windows leave free.
  const int room =
      spec_.length - data_.tokenizer().sequence_template().SpecialTokenCount(spec_.has_pairs());
  const bool overflows = a.tokens.size() > std::max(room, 1);
  if (overflows) --a.tokens.end;
  example.own_tokens_used = overflows
                                ? std::min(example.own_tokens, static_cast<int>(a.tokens.size()))
                                : example.own_tokens;

  Segment b;
  if (spec_.has_pairs() && a.tokens.size() > 1) {
    ASSIGN_OR_RETURN(b, MakePair(id.shard, window.document, a, example, random));
  }

  std::vector<TokenId> first;
  RETURN_IF_ERROR(a.shard->ReadTokens(a.tokens, first));
  std::optional<std::vector<TokenId>> second;
  if (b.shard != nullptr) {
    RETURN_IF_ERROR(b.shard->ReadTokens(b.tokens, second.emplace()));
  }
  SetMaskedIds(data_.tokenizer().sequence_template().Build(first, second), example, random);
  return example;
}

absl::StatusOr<ExampleBuilder::Segment> ExampleBuilder::MakePair(int shard, int64_t document,
                                                                 Segment& a, Example& example,
                                                                 Random& random) const {
  ASSIGN_OR_RETURN(const auto bounds,
                   a.shard->SentenceBounds(a.tokens.begin + 1, a.tokens.end - 1));
  example.split_mid_sentence = bounds.empty();
  const int64_t middle = bounds.empty() ? a.tokens.begin + 1 + random.Below(a.tokens.size() - 1)
                                        : bounds[random.Below(std::ssize(bounds))];
  Segment b{.shard = a.shard, .tokens = {.begin = middle, .end = a.tokens.end}};
  a.tokens.end = middle;

  const bool sop = spec_.objective.pair_task() == PAIR_TASK_SOP;
  // With only one document, NSP cannot form a negative pair, so the pair stays unlabelled.
  if (!sop && NspNegativeDocuments(shard).size() < 2) return b;
  const auto label = static_cast<int>(random.Below(2));
  const bool matches_ends = spec_.objective.match_pair_ends();
  if (sop) {
    ASSIGN_OR_RETURN(const TextEnds first, EndsOf(*a.shard, a.tokens));
    ASSIGN_OR_RETURN(const TextEnds second, EndsOf(*b.shard, b.tokens));
    // If the texts' ends differ, a swap moves a sentence's fragment to where it gives itself away.
    if (matches_ends && first != second) return b;
    example.pair_label = label;
    return label == 0 ? b : std::exchange(a, b);
  }

  // A matching replacement is sought under either label, so that its absence favours neither.
  Segment replacement;
  if (matches_ends || label == 1) {
    ASSIGN_OR_RETURN(replacement, NspReplacement(shard, document, b, random));
    if (replacement.tokens.size() == 0) return b;
  }
  example.pair_label = label;
  if (label == 0) return b;
  example.own_tokens_used = std::min(example.own_tokens, static_cast<int>(a.tokens.size()));
  return replacement;
}

absl::StatusOr<ExampleBuilder::Segment> ExampleBuilder::NspReplacement(int shard, int64_t document,
                                                                       const Segment& second,
                                                                       Random& random) const {
  constexpr int kMaxDocuments = 8;
  ASSIGN_OR_RETURN(const TextEnds ends, EndsOf(*second.shard, second.tokens));
  const int64_t length = second.tokens.size();
  Segment other;
  for (int tried = 0; tried < kMaxDocuments && other.tokens.size() == 0; ++tried) {
    ASSIGN_OR_RETURN(other, OtherDocument(shard, document, random));
    ASSIGN_OR_RETURN(
        other.tokens,
        spec_.objective.match_pair_ends()
            ? MatchingText(*other.shard, other.tokens, length, ends, random)
            : RandomText(*other.shard, other.tokens, length, ends.starts_at_boundary, random));
  }
  return other;
}

absl::StatusOr<ExampleBuilder::Segment> ExampleBuilder::OtherDocument(int shard, int64_t document,
                                                                      Random& random) const {
  const auto other_than = [&random](int64_t own, int64_t count) {
    return (own + 1 + random.Below(count - 1)) % count;
  };
  const auto& shards = data_.info(split_).shards();
  // Prefer the same shard, because it is already open.
  if (shards[shard].documents() > 1) {
    document = other_than(document, shards[shard].documents());
  } else {
    const Range documents = NspNegativeDocuments(shard);
    const int64_t number =
        documents.begin +
        other_than(shards[shard].first_document() - documents.begin, documents.size());
    const auto after = std::ranges::upper_bound(shards, number, {}, &ShardInfo::first_document);
    shard = static_cast<int>(after - shards.begin()) - 1;
    document = number - shards[shard].first_document();
  }

  Segment segment;
  ASSIGN_OR_RETURN(segment.shard, data_.OpenShard(split_, shard));
  segment.tokens = segment.shard->Document(document);
  return segment;
}

absl::StatusOr<EpochSummary> SummarizeEpoch(const ExampleBuilder& builder, ExampleOrder order) {
  constexpr int64_t kMaxSampleSize = 2000;
  EpochSummary summary{.examples = order.examples_per_epoch()};
  ASSIGN_OR_RETURN(
      const std::vector<Example> sample,
      builder.Build(order.Slice({.begin = 0, .end = std::min(summary.examples, kMaxSampleSize)})));
  double own_tokens = 0;
  for (const Example& example : sample) {
    own_tokens += example.own_tokens;
    summary.coverage += example.own_tokens_used;
    summary.mean_length += static_cast<double>(example.ids.size());
    summary.split_mid_sentence += example.split_mid_sentence ? 1 : 0;
    summary.labelled_pairs += example.pair_label != kNoLabel ? 1 : 0;
  }
  summary.coverage /= own_tokens;
  summary.mean_length /= static_cast<double>(sample.size());
  summary.split_mid_sentence /= static_cast<double>(sample.size());
  summary.labelled_pairs /= static_cast<double>(sample.size());
  return summary;
}

}  // namespace drover
