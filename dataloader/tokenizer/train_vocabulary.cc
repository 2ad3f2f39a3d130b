#include "dataloader/tokenizer/train_vocabulary.h"

#include <sentencepiece_trainer.h>

#include <chrono>
#include <future>
#include <regex>

#include "common/clock.h"
#include "common/console.h"
#include "common/staged_folder.h"
#include "dataloader/tokenizer/albert_tokenizer.h"
#include "dataloader/tokenizer/sentence_sampler.h"

namespace drover {
namespace {

// Turns an error message of the SentencePiece trainer into one that tells the user what to change.
absl::Status ExplainTrainerError(const std::string& error, int64_t size) {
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

// Runs the SentencePiece trainer, and returns the contents of its model file.
absl::StatusOr<std::string> TrainModel(const std::vector<std::string>& sentences,
                                       const VocabularyOptions& options) {
  const std::unordered_map<std::string, std::string> settings = {
      {"model_type", "unigram"},
      {"vocab_size", std::to_string(options.size)},
      {"hard_vocab_limit", options.allow_smaller ? "false" : "true"},
      {"character_coverage", "0.99995"},
      // The model gets no normalisation rules of its own. Transformers applies such rules
      // differently from SentencePiece, and can drop combining marks when it does.
      {"normalization_rule_name", "identity"},
      {"pad_id", "0"},
      {"unk_id", "1"},
      {"bos_id", "-1"},
      {"eos_id", "-1"},
      {"control_symbols", "[CLS],[SEP],[MASK]"},
      {"max_sentence_length", "65536"},  // Normalising can lengthen a sentence.
      {"num_threads", "16"},             // The result depends on the thread count, so it is fixed.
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
  if (!status.ok()) return ExplainTrainerError(status.message(), options.size);
  return model;
}

}  // namespace

absl::Status TrainVocabulary(const VocabularyOptions& options) {
  RETURN_IF_ERROR(CheckOutsideCorpus(options.out, options.corpus.inputs));
  ASSIGN_OR_RETURN(std::vector<Path> files, ListCorpusFiles(options.corpus.inputs));
  RestrictOutputToCorpus(std::move(files), options.out);
  int pieces = 0;
  const auto fill = [&](const Path& folder) -> absl::Status {
    ASSIGN_OR_RETURN(std::vector<std::string> sentences,
                     SampleSentences(options.corpus, options.weights, options.sample_sentences));
    for (std::string& text : sentences) {
      text = WithPlainSpaces(NormalizeForAlbert(text, options.settings));
    }
    ASSIGN_OR_RETURN(std::string model, TrainModel(sentences, options));
    ASSIGN_OR_RETURN(UnigramModel unigram, ParseSentencePiece(std::move(model)));
    ASSIGN_OR_RETURN(const auto tokenizer,
                     MakeAlbertTokenizer(std::move(unigram), options.settings));
    pieces = tokenizer->vocabulary().size();
    return tokenizer->Save(folder);
  };
  RETURN_IF_ERROR(CreateFolderAtomically(options.out, fill, kSentencePieceFile));
  Say("vocab: wrote %s pieces to %s", WithCommas(pieces), options.out.string());
  return absl::OkStatus();
}

}  // namespace drover
