#include "dataloader/tokenizer/train_vocabulary.h"

#include <sentencepiece_trainer.h>

#include <chrono>
#include <future>
#include <regex>

#include "common/console.h"
#include "common/random.h"
#include "common/staged_folder.h"
#include "common/stopwatch.h"
#include "dataloader/text/sentences.h"
#include "dataloader/tokenizer/albert_tokenizer.h"

namespace drover {
namespace {

// SentencePiece ignores long sentences, so they are cut up instead.
constexpr size_t kLongestSentence = 1024;

// Removes at most kLongestSentence bytes from the front of `text`, at a space if there is one.
std::string_view PopPart(std::string_view& text) {
  size_t length = text.size();
  if (length > kLongestSentence) {
    length = text.rfind(' ', kLongestSentence);
    if (length == std::string_view::npos || length == 0) length = kLongestSentence;
    while ((text[length] & 0xC0) == 0x80) --length;  // Not inside a character.
  }
  return std::exchange(text, text.substr(length)).substr(0, length);
}

absl::StatusOr<std::vector<std::string>> SampleSentences(const VocabularyOptions& options) {
  std::vector<std::string> reservoir;
  Random random(Key(Stream::kSampling));
  int64_t seen = 0;
  const auto sample = [&](std::string_view paragraph, bool /*starts_document*/) {
    for (std::string_view sentence : SplitSentences(paragraph)) {
      while (!sentence.empty()) {
        const std::string_view part = PopPart(sentence);
        if (++seen <= options.sample_sentences) {
          reservoir.emplace_back(part);
        } else if (const int64_t slot = random.Below(seen); slot < options.sample_sentences) {
          reservoir[slot] = part;
        }
      }
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ReadCorpus(options.corpus, "sampling", sample).status());
  for (std::string& sentence : reservoir) sentence = NormaliseForAlbert(sentence, options.settings);
  Say("vocab: training on %s of %s sentences", WithCommas(std::ssize(reservoir)), WithCommas(seen));
  return reservoir;
}

absl::Status Explain(const std::string& error, int64_t size) {
  std::smatch match;
  if (std::regex_search(error, match, std::regex("set it to a value <= ([0-9]+)"))) {
    return BadInput("this text can fill only %s pieces, not %d. Lower --size or add text.",
                    match.str(1), size);
  }
  if (std::regex_search(error, match, std::regex("required_chars. [0-9]+ vs ([0-9]+)"))) {
    return BadInput("this text's characters alone need %s pieces, more than %d. Raise --size.",
                    match.str(1), size);
  }
  return BadInput("SentencePiece cannot train %d pieces on this text: %s", size, error);
}

absl::StatusOr<std::string> TrainModel(const std::vector<std::string>& sentences,
                                       const VocabularyOptions& options) {
  const std::unordered_map<std::string, std::string> settings = {
      {"model_type", "unigram"},
      {"vocab_size", std::to_string(options.size)},
      {"hard_vocab_limit", options.allow_smaller ? "false" : "true"},
      {"character_coverage", "0.99995"},
      // Transformers applies SentencePiece's own rules differently, and can lose marks by it.
      {"normalization_rule_name", "identity"},
      {"pad_id", "0"},
      {"unk_id", "1"},
      {"bos_id", "-1"},
      {"eos_id", "-1"},
      {"control_symbols", "[CLS],[SEP],[MASK]"},
      {"max_sentence_length", "65536"},  // Normalising can lengthen a sentence.
      {"num_threads", "16"},             // Fixed, because the result depends on it.
      {"minloglevel", "2"},
  };
  std::string model;
  auto training = std::async(std::launch::async, [&] {
    return sentencepiece::SentencePieceTrainer::Train(settings, sentences, &model);
  });
  const Stopwatch stopwatch;
  while (training.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) {
    ShowProgress("vocab: training for " + HumanSeconds(stopwatch.seconds()));
  }
  const sentencepiece::util::Status status = training.get();
  if (!status.ok()) return Explain(status.message(), options.size);
  return model;
}

}  // namespace

absl::Status TrainVocabulary(const VocabularyOptions& options) {
  RETURN_IF_ERROR(CheckOutsideCorpus(options.out, options.corpus));
  int pieces = 0;
  RETURN_IF_ERROR(CreateFolderAtomically(options.out, [&](const Path& folder) -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<std::string> sentences, SampleSentences(options));
    ASSIGN_OR_RETURN(std::string model, TrainModel(sentences, options));
    ASSIGN_OR_RETURN(UnigramModel unigram, ParseSentencePiece(std::move(model)));
    ASSIGN_OR_RETURN(const auto tokenizer,
                     MakeAlbertTokenizer(std::move(unigram), options.settings));
    pieces = tokenizer->vocabulary().size();
    return tokenizer->Save(folder);
  }));
  Say("vocab: wrote %s pieces to %s", WithCommas(pieces), options.out.string());
  return absl::OkStatus();
}

}  // namespace drover
