#include "cli/commands.h"
#include "cli/shared_flags.h"
#include "dataloader/tokenizer/train_vocabulary.h"

namespace drover {
namespace {

class Vocab final : public Command {
  Help help() const override {
    return {"vocab", "Train a SentencePiece vocabulary",
            "  drover vocab wiki/ --size 30000 --out vocab\n"
            "  drover vocab news.jsonl.gz --text-field body --cased --size 8000 --out vocab"};
  }

  void Declare(Flags& flags) override {
    DeclareCorpus(flags, options_.corpus);
    flags.Required("--out", options_.out, "A new folder");
    flags.Number<int64_t>("--size", options_.size, 8, 10'000'000, "Pieces, special ones included");
    flags.Number<int64_t>("--sample", options_.sample_sentences, 1, 1'000'000'000,
                          "The most sentences to train on");
    flags.Switch("--cased", cased_, "Keep capital letters");
    flags.Switch("--strip-accents", options_.settings.strip_accents,
                 "Drop accents and other marks, as English ALBERT does");
  }

  absl::Status Run() override {
    options_.settings.lowercase = !cased_;
    return TrainVocabulary(options_);
  }

  VocabularyOptions options_;
  bool cased_ = false;
};

}  // namespace

std::unique_ptr<Command> VocabCommand() { return std::make_unique<Vocab>(); }

}  // namespace drover
