#include "cli/demo/demo_blanks.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "common/random.h"

namespace drover {
namespace {

constexpr int kSentences = 8;
constexpr int kTries = 2000;
constexpr Range kSentenceTokens = {.begin = 8, .end = 22};

// Rarer words are beyond a model that has trained for minutes.
constexpr float kHighestUnigramLoss = 7.5;

// Whether the piece at `at` is all of a word that is worth guessing.
bool IsFairBlank(const Dataset& data, std::span<const TokenId> ids, size_t at) {
  const Vocabulary& vocabulary = data.tokenizer().vocabulary();
  const std::string word = data.tokenizer().Decode(ids.subspan(at, 1));
  return word.size() > 1 && std::ranges::none_of(word, absl::ascii_ispunct) &&
         !vocabulary.continues_word[ids[at]] && !vocabulary.continues_word[ids[at + 1]] &&
         data.unigram_losses()[ids[at]] < kHighestUnigramLoss &&
         std::ranges::count(ids, vocabulary.unknown) == 0;
}

}  // namespace

absl::StatusOr<FillMaskRequest> ChooseBlanks(const Dataset& data) {
  const Split split = data.info(Split::kHeldout).tokens() > 0 ? Split::kHeldout : Split::kTrain;
  ASSIGN_OR_RETURN(const auto shard, data.OpenShard(split, 0));
  const std::span bounds = shard->SentenceBounds(0, data.info(split).shards(0).tokens());
  const int64_t sentences = std::ssize(bounds) - 1;
  Random random(Key(RngPurpose::kSampling));

  FillMaskRequest request;
  for (int i = 0; i < std::min<int64_t>(kTries, sentences) && request.texts_size() < kSentences;
       ++i) {
    const int64_t sentence = Permute(i, sentences, Key(RngPurpose::kSampling));
    std::vector<TokenId> ids;
    RETURN_IF_ERROR(shard->ReadTokens({bounds[sentence], bounds[sentence + 1]}, ids));
    if (std::ssize(ids) < kSentenceTokens.begin || std::ssize(ids) >= kSentenceTokens.end) continue;
    const size_t blank = 1 + random.Below(std::ssize(ids) - 3);
    if (!IsFairBlank(data, ids, blank)) continue;
    request.add_answers(data.tokenizer().Decode(std::span(ids).subspan(blank, 1)));
    ids[blank] = data.tokenizer().vocabulary().mask;
    request.add_texts(data.tokenizer().Decode(ids));
  }
  if (request.texts().empty()) request.add_texts("it is one of [MASK] best");
  return request;
}

}  // namespace drover
