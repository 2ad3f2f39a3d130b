// `drover vocab`: trains a SentencePiece vocabulary on a corpus.
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "cli/commands.h"
#include "cli/flags/corpus_flags.h"
#include "dataloader/tokenizer/train_vocabulary.h"

namespace drover {
namespace {

class Vocab final : public Command {
  Help help() const override {
    return {"vocab", "Train a SentencePiece vocabulary",
            "  drover vocab wiki/ --size 30000 --out vocab\n"
            "  drover vocab english/ korean/ --weights 1,1 --out vocab\n"
            "  drover vocab news.jsonl.gz --text-field body --cased --size 8000 --out vocab"};
  }

  void Declare(Flags& flags) override {
    flags.Required("TEXT", corpus_.inputs, CorpusFlags::kTextHelp);
    flags.Required("--out", options_.out, "A new or empty folder");
    flags.Number<int64_t>("--size", options_.size, 8, 10'000'000,
                          "The vocabulary's size, including special tokens");
    flags.Number<int64_t>("--sample", options_.sample_sentences, 1, 1'000'000'000,
                          "The most sentences to train on");
    flags.Optional("--weights", weights_,
                   "Each TEXT's share of the sample, such as 3,1. Default: by their sizes");
    corpus_.Declare(flags);
    flags.Switch("--cased", cased_, "Keep capital letters");
    flags.Switch("--strip-accents", options_.settings.strip_accents,
                 "Drop accents and other marks, as English ALBERT does");
  }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(options_.corpus, corpus_.Get());
    for (const std::string_view text : absl::StrSplit(weights_, ',', absl::SkipEmpty())) {
      double& weight = options_.weights.emplace_back();
      if (!absl::SimpleAtod(text, &weight) || !(weight > 0 && weight < 1e15)) {
        return BadInput("--weights has '%s'. Give numbers above 0, with commas between.", text);
      }
    }
    if (!weights_.empty() && options_.weights.size() != corpus_.inputs.size()) {
      return BadInput(
          "--weights has %d numbers, but needs one for each TEXT, of which there are %d",
          options_.weights.size(), corpus_.inputs.size());
    }
    options_.settings.lowercase = !cased_;
    return TrainVocabulary(options_);
  }

  VocabularyOptions options_;
  CorpusFlags corpus_;
  std::string weights_;
  bool cased_ = false;
};

}  // namespace

std::unique_ptr<Command> VocabCommand() { return std::make_unique<Vocab>(); }

}  // namespace drover
