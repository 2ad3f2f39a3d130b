// A synthetic data set and a default ExampleSpec, for the tests of example building.
#pragma once

#include <vector>

#include "dataloader/example_builder.h"
#include "dataloader/preparation/prepare.h"
#include "dataloader/tokenizer/load.h"
#include "tests/support.h"

namespace drover {

// A data set in which no token occurs twice, and ids increase through the text. An example's ids
// therefore show exactly where its text came from.
struct NumberedCorpus {
  static constexpr TokenId kFirstId = 5;  // Lower ids are the special tokens.

  // `shape` gives, for each document, the length of each sentence.
  NumberedCorpus(const std::vector<std::vector<int>>& shape, int64_t shard_tokens) {
    std::string vocabulary = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n";
    std::string text;
    for (size_t document = 0; document < shape.size(); ++document) {
      for (const int length : shape[document]) {
        for (int i = 0; i < length; ++i) {
          absl::StrAppend(&vocabulary, "w", documents.size(), "\n");
          absl::StrAppend(&text, "w", documents.size(), i + 1 < length ? " " : "\n");
          documents.push_back(static_cast<int>(document));
          starts_sentence.push_back(i == 0);
        }
      }
      text += "\n";
    }
    const Path out = ScratchFolder();
    CHECK_OK(Prepare({.corpus = {.inputs = {WriteScratchFile("text", text)}},
                      .out = out,
                      .heldout_fraction = 0,
                      .shard_tokens = shard_tokens},
                     *OrDie(LoadTokenizer(WriteScratchFile("vocab.txt", vocabulary))))
                 .status());
    data = OrDie(Dataset::Open(out));
  }

  // Returns a shape of `count` documents, which includes very short documents and very long
  // sentences.
  static std::vector<std::vector<int>> RandomShape(int count, uint64_t seed) {
    Random random(seed);
    std::vector<std::vector<int>> shape(count);
    for (std::vector<int>& sentences : shape) {
      sentences.resize(1 + random.Below(random.Below(3) == 0 ? 2 : 20));
      for (int& length : sentences) {
        length = 1 + static_cast<int>(random.Below(random.Below(20) == 0 ? 150 : 15));
      }
    }
    return shape;
  }

  // Returns all training examples of epoch number `epoch`, in order.
  std::vector<Example> Epoch(const ExampleSpec& spec, int64_t epoch = 0) const {
    const ExampleBuilder builder(*data, Split::kTrain, spec);
    const int64_t size = builder.examples_per_epoch();
    return OrDie(builder.BuildSamples({.begin = epoch * size, .end = (epoch + 1) * size}));
  }

  // Indexed by token id: the token's document, and whether the token starts a sentence.
  std::vector<int> documents = std::vector<int>(kFirstId, -1);
  std::vector<bool> starts_sentence = std::vector<bool>(kFirstId);
  std::unique_ptr<Dataset> data;
};

inline ExampleSpec MakeSpec(int length, PairTask pair_task, Masking masking = MASKING_TOKEN) {
  ObjectiveConfig objective;
  objective.set_pair_task(pair_task);
  objective.set_match_pair_ends(true);
  objective.set_masking(masking);
  return ExampleSpec::ForEvaluation(objective, length);
}

}  // namespace drover
