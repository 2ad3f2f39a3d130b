#include "dataloader/prepare.h"

#include <atomic>
#include <cmath>
#include <thread>

#include "absl/strings/str_join.h"
#include "common/console.h"
#include "common/staged_folder.h"
#include "dataloader/dataset.h"
#include "dataloader/split_writer.h"
#include "dataloader/text/sentences.h"

namespace drover {
namespace {

constexpr size_t kChunkBytes = 4 << 20;

struct Paragraph {
  std::string text;
  bool starts_document = false;
  std::vector<std::vector<TokenId>> sentences;
};

// Tokenizes a corpus a chunk at a time on several threads, and writes the sentences in order.
class CorpusEncoder {
 public:
  // `route` picks the writer for a document, given its number.
  CorpusEncoder(const Tokenizer& tokenizer, int64_t threads,
                std::function<SplitWriter*(int64_t)> route)
      : tokenizer_(tokenizer), threads_(threads), route_(std::move(route)) {}

  absl::Status Encode(const Corpus& corpus) {
    size_t chunk_bytes = 0;
    const auto add = [&](std::string_view text, bool starts_document) {
      chunk_.push_back({.text = std::string(text), .starts_document = starts_document});
      chunk_bytes += text.size() + sizeof(Paragraph);
      if (chunk_bytes < kChunkBytes) return absl::OkStatus();
      chunk_bytes = 0;
      return Flush();
    };
    ASSIGN_OR_RETURN(const CorpusSummary summary, ReadCorpus(corpus, "preparing", add));
    RETURN_IF_ERROR(Flush());
    Say("prepare: read files by format (%s); left out %s documents without text and %s sentences "
        "without tokens",
        absl::StrJoin(summary.files_by_format, ", ", absl::PairFormatter(": ")),
        WithCommas(summary.empty_documents), WithCommas(empty_sentences_));
    return absl::OkStatus();
  }

 private:
  void TokenizeChunk() {
    std::atomic<size_t> next = 0;
    std::vector<std::jthread> pool(threads_);
    for (std::jthread& thread : pool) {
      thread = std::jthread([&] {
        for (size_t i = next++; i < chunk_.size(); i = next++) {
          for (const std::string_view sentence : SplitSentences(chunk_[i].text)) {
            tokenizer_.Encode(sentence, chunk_[i].sentences.emplace_back());
          }
        }
      });
    }
  }

  absl::Status Flush() {
    TokenizeChunk();
    for (const Paragraph& paragraph : chunk_) {
      if (paragraph.starts_document) writer_ = nullptr;
      for (const std::vector<TokenId>& sentence : paragraph.sentences) {
        if (sentence.empty()) {
          ++empty_sentences_;
          continue;
        }
        const bool starts_document = writer_ == nullptr;
        if (starts_document) writer_ = route_(documents_++);
        RETURN_IF_ERROR(writer_->AddSentence(sentence, starts_document));
      }
    }
    chunk_.clear();
    return absl::OkStatus();
  }

  const Tokenizer& tokenizer_;
  int64_t threads_;
  std::function<SplitWriter*(int64_t)> route_;
  std::vector<Paragraph> chunk_;
  SplitWriter* writer_ = nullptr;  // Of the current document, once it has a token.
  int64_t documents_ = 0;
  int64_t empty_sentences_ = 0;
};

// Evenly spaced, starting with the second, so that any two documents give both splits one.
bool IsHeldOut(int64_t document, double fraction) {
  const auto held_out_up_to = [fraction](int64_t last) {
    return std::ceil(static_cast<double>(last) * fraction);
  };
  return document > 0 && held_out_up_to(document) > held_out_up_to(document - 1);
}

absl::Status CheckInputs(const PrepareOptions& options) {
  Corpus all = options.corpus;
  all.inputs.insert(all.inputs.end(), options.heldout.begin(), options.heldout.end());
  RETURN_IF_ERROR(ListCorpusFiles(all).status());
  return CheckOutsideCorpus(options.out, all);
}

void SaySplit(std::string_view name, const SplitInfo& split) {
  Say("prepare: %s: %s documents (%s of one sentence), %s sentences, %s tokens (%s unknown), %d "
      "shards",
      name, WithCommas(split.documents()), WithCommas(split.one_sentence_documents()),
      WithCommas(split.sentences()), WithCommas(split.tokens()), WithCommas(split.unknown_tokens()),
      split.shards_size());
}

absl::Status CheckResult(const PrepareOptions& options, const DatasetManifest& manifest) {
  const SplitInfo& train = manifest.train();
  if (train.tokens() == 0) return BadInput("the corpus is empty: its text gives no tokens");
  const double unknown =
      static_cast<double>(train.unknown_tokens()) / static_cast<double>(train.tokens());
  if (unknown > options.max_unknown) {
    return BadInput(
        "%.1f%% of the tokens are unknown, so the vocabulary does not match this text. "
        "Train one with `drover vocab`, or raise --max-unknown from %g.",
        100 * unknown, options.max_unknown);
  }
  if (train.documents() == 1 && manifest.heldout().documents() == 0) {
    Say("warning: the corpus is one document, so nothing is held out for evaluation. Put blank "
        "lines between documents, or give --heldout.");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Prepare(const PrepareOptions& options, const Tokenizer& tokenizer) {
  RETURN_IF_ERROR(CheckInputs(options));
  return CreateFolderAtomically(options.out, [&](const Path& folder) -> absl::Status {
    SplitWriter train(folder, "train", tokenizer.vocabulary(), options.shard_tokens);
    SplitWriter heldout(folder, "heldout", tokenizer.vocabulary(), options.shard_tokens);
    const double fraction = options.heldout.empty() ? options.heldout_fraction : 0;
    const auto either = [&](int64_t n) { return IsHeldOut(n, fraction) ? &heldout : &train; };
    RETURN_IF_ERROR(CorpusEncoder(tokenizer, options.threads, either).Encode(options.corpus));
    if (!options.heldout.empty()) {
      CorpusEncoder encoder(tokenizer, options.threads, [&](int64_t) { return &heldout; });
      RETURN_IF_ERROR(encoder.Encode({options.heldout, options.corpus.text_field}));
    }

    DatasetManifest manifest;
    ASSIGN_OR_RETURN(*manifest.mutable_train(), train.Finish());
    ASSIGN_OR_RETURN(*manifest.mutable_heldout(), heldout.Finish());
    SaySplit("training", manifest.train());
    SaySplit("held out", manifest.heldout());
    RETURN_IF_ERROR(CheckResult(options, manifest));
    return Dataset::Finish(folder, std::move(manifest), tokenizer, train.token_counts());
  });
}

}  // namespace drover
