// `drover prepare`: tokenizes a corpus into a data set. The work is done in dataloader/preparation.
#include "dataloader/preparation/prepare.h"

#include "absl/strings/numbers.h"
#include "artifacts/hf/hub/hub.h"
#include "cli/commands.h"
#include "cli/flags/corpus_flags.h"
#include "cli/flags/shared_flags.h"
#include "cli/report/inspection.h"
#include "common/host.h"
#include "common/privacy.h"
#include "dataloader/tokenizer/load.h"

namespace drover {
namespace {

class PrepareText final : public Command {
  Help help() const override {
    return {"prepare", "Turn text into a data set of token shards",
            "  drover prepare wiki/ --tokenizer vocab --out data/wiki\n"
            "  drover prepare train/ --heldout dev.txt --tokenizer bert/vocab.txt --out data/mine\n"
            "  drover prepare posts.csv --text-field post --deduplicate --out data/posts \\\n"
            "      --tokenizer google-bert/bert-base-uncased\n"
            "  drover submit --time 60 -- --array=0-15 \\\n"
            "      --command prepare crawl/ --parts 16 --tokenizer vocab --out data/crawl\n"
            "If it is stopped, run it again to resume."};
  }

  void Declare(Flags& flags) override {
    flags.Required("TEXT", corpus_.inputs, CorpusFlags::kTextHelp);
    tokenizer_.Declare(flags);
    flags.Required("--out", options_.out, "A new or empty folder");
    corpus_.Declare(flags);
    flags.Optional("--heldout", options_.heldout, "Text for evaluation");
    flags.Number("--heldout-fraction", options_.heldout_fraction, 0.0, 0.5,
                 "Without --heldout, the share of the text to hold out");
    flags.Switch("--deduplicate", options_.deduplicate, "Keep only the first of equal documents");
    flags.Number("--max-unknown", options_.max_unknown, 0.0, 1.0,
                 "Refuse a file with a larger share of unknown tokens");
    flags.Number<int64_t>("--shard-tokens", options_.shard_tokens, 1, 1 << 27, "Tokens in a shard");
    flags.Number<int64_t>("--threads", options_.threads, 1, 4096,
                          "Tokenizer threads. The output is the same for any number");
    flags.Number<int64_t>("--parts", options_.parts, 1, 10000,
                          "Share the work among this many commands");
    flags.Number<int64_t>("--part", part_, 0, 9999,
                          "This command's part, from 0. Default: its index in a Slurm job array");
    flags.Number("--save-seconds", options_.save_seconds, 0.0, 1e6, "How often to save progress");
    flags.Switch("--json", json_, "Also print the closing report as JSON");
  }

  absl::Status Prefetch() const override {
    RETURN_IF_ERROR(corpus_.Get().status());
    return tokenizer_.Load().status();
  }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(options_.corpus, corpus_.Get());
    ASSIGN_OR_RETURN(options_.part, Part());
    ASSIGN_OR_RETURN(const auto tokenizer, tokenizer_.Load());
    // The data set will hold a copy of the vocabulary, so it must not be readable by more users
    // than a local vocabulary file is. A vocabulary from the hub is public, whatever the
    // permissions of its cache.
    if (Exists(tokenizer_.name())) {
      ASSIGN_OR_RETURN(const Path vocabulary, FindVocabulary(tokenizer_.name()));
      RestrictOutputToReadersOf({vocabulary}, options_.out);
    }
    ASSIGN_OR_RETURN(const std::optional<PrepareResult> prepared, Prepare(options_, *tokenizer));
    if (!prepared || !json_) return absl::OkStatus();
    const CorpusSummary& summary = prepared->summary;
    Json report = DescribeCounts(prepared->manifest);
    report["files"] = std::map(summary.files_by_layout().begin(), summary.files_by_layout().end());
    report["dropped"] = std::map(summary.dropped().begin(), summary.dropped().end());
    absl::PrintF("%s\n", Dump(report));
    return absl::OkStatus();
  }

  // Returns the part that this process prepares: --part if given, or else its Slurm array index.
  absl::StatusOr<int64_t> Part() const {
    const auto slurm = [](const char* name) {
      int64_t value = -1;
      return absl::SimpleAtoi(GetEnv(name), &value) ? value : -1;
    };
    const int64_t part = part_ >= 0            ? part_
                         : options_.parts == 1 ? 0
                                               : slurm("SLURM_ARRAY_TASK_ID");
    if (part >= 0 && part < options_.parts) return part;
    return BadInput(
        "with --parts %d, give --part from 0 to %d, or run as a job array with "
        "--array=0-%d",
        options_.parts, options_.parts - 1, options_.parts - 1);
  }

  PrepareOptions options_{.threads = UsableCores()};
  CorpusFlags corpus_;
  TokenizerFlags tokenizer_;
  int64_t part_ = -1;  // Negative unless --part was given.
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> PrepareCommand() { return std::make_unique<PrepareText>(); }

}  // namespace drover
