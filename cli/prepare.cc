#include "dataloader/prepare.h"

#include "artifacts/hub/hub.h"
#include "cli/commands.h"
#include "cli/shared_flags.h"
#include "common/host.h"
#include "dataloader/tokenizer/load.h"

namespace drover {
namespace {

class PrepareText final : public Command {
  Help help() const override {
    return {"prepare", "Turn text into a data set of token shards",
            "  drover prepare wiki/ --tokenizer vocab --out data/wiki\n"
            "  drover prepare train/ --heldout dev.txt --tokenizer bert/vocab.txt --out data/mine\n"
            "  drover prepare notes/ --tokenizer google-bert/bert-base-uncased --out data/notes"};
  }

  void Declare(Flags& flags) override {
    DeclareCorpus(flags, options_.corpus);
    flags.Required("--tokenizer", tokenizer_, kTokenizerHelp);
    flags.Required("--out", options_.out, "A new folder");
    flags.Optional("--heldout", options_.heldout, "Text for evaluation");
    flags.Number("--heldout-fraction", options_.heldout_fraction, 0.0, 0.5,
                 "Without --heldout, the share of documents to hold out");
    flags.Number("--max-unknown", options_.max_unknown, 0.0, 1.0,
                 "Refuse a larger share of unknown tokens");
    flags.Number<int64_t>("--shard-tokens", options_.shard_tokens, 1, 1 << 29, "Tokens in a shard");
    flags.Number<int64_t>("--threads", options_.threads, 1, 4096,
                          "The output does not depend on it");
  }

  absl::Status Prefetch() const override {
    return FetchModel(tokenizer_, ModelFiles::kWithoutWeights).status();
  }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(const Path vocabulary, FetchModel(tokenizer_, ModelFiles::kWithoutWeights));
    ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(vocabulary));
    return Prepare(options_, *tokenizer);
  }

  PrepareOptions options_{.threads = UsableCores()};
  std::string tokenizer_;
};

}  // namespace

std::unique_ptr<Command> PrepareCommand() { return std::make_unique<PrepareText>(); }

}  // namespace drover
