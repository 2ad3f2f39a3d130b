// `drover predict`: applies a model with a task's head to files, or to texts on the command line.
#include "artifacts/hf/hub/hub.h"
#include "cli/commands.h"
#include "cli/flags/header_flags.h"
#include "cli/flags/reading_flags.h"
#include "cli/flags/shared_flags.h"
#include "cli/prediction/to_file.h"
#include "cli/prediction/to_terminal.h"
#include "common/console.h"

namespace drover {
namespace {

class Predict final : public Command {
  Help help() const override {
    return {"predict", "Apply a model to new texts: classes, entities, answers or embeddings",
            "  drover predict stars reviews.csv --out rated.csv\n"
            "  drover predict dslim/bert-base-NER --text \"Ada Lovelace was born in London.\"\n"
            "  drover predict sentence-transformers/all-MiniLM-L6-v2 pages.csv --out v.parquet\n"
            "  drover predict cross-encoder/ms-marco-MiniLM-L6-v2 --text \"boiling point\" \\\n"
            "      --pair \"Water boils at 100 degrees.\" --pair \"The point is moot.\"\n"
            "Run the same command again to go on after a stop. See docs/predicting.md."};
  }

  void Declare(Flags& flags) override {
    flags.Required("MODEL", model_, kModelHelp);
    flags.Optional("INPUT", files_.inputs,
                   "Files or folders: text, CSV, TSV, JSON, JSONL, Parquet, Arrow or CoNLL");
    flags.Optional("--out", files_.out,
                   "A new .jsonl, .csv, .tsv or .parquet file, or - for standard output");
    flags.Repeated("--text", texts_,
                   "Instead of files: a text to answer on the terminal. May be repeated");
    flags.Repeated("--pair", pairs_,
                   "With --text: the second text of a pair, or a question's passage");
    flags.Switch("--json", json_, "With --text: print a line of JSON for each");
    flags.Optional("--text-column,--text-field", files_.reading.columns.text,
                   "The column that holds the text. Default: detected");
    flags.Optional("--pair-column", files_.reading.columns.pair,
                   "The column that holds a pair's second text");
    flags.Optional("--key-prefix", files_.key_prefix,
                   "Goes before the names of the added fields, such as `prediction`");
    flags.Optional("--task", options_.task,
                   "Where the model does not tell: squad2, swag, race, or embed for any encoder");
    flags.Number<int64_t>("--length", options_.length, 5, 65536,
                          "The most tokens in a sequence. Default: the model's trained length");
    flags.Number("--threshold", options_.threshold, 0.0, 1.0,
                 "With several labels: the probability that a class must pass. Default: 0.5");
    flags.Repeated("--prompt", options_.prompts,
                   "For embeddings: goes before each text, such as \"query: \"");
    flags.Number<int64_t>("--workers", placement_.workers, 1, 4096, kWorkersHelp);
    hardware_.Declare(flags);
    header_.Declare(flags);
    reading_.Declare(flags);
  }

  absl::Status Prefetch() const override {
    RETURN_IF_ERROR(CheckArguments());
    return hub::FetchModel(model_).status();
  }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(files_.reading.options, reading_.Get());
    ASSIGN_OR_RETURN(files_.reading.header, header_.Get());
    RETURN_IF_ERROR(CheckArguments());
    ASSIGN_OR_RETURN(const Job hardware, hardware_.Get());
    ASSIGN_OR_RETURN(Predictor predictor, OpenPredictor(model_, options_));
    *predictor.request.mutable_hardware() = hardware;
    files_.reading.task = predictor.request.task().task();
    // Two embeddings can always be compared.
    if ((!pairs_.empty() || !files_.reading.columns.pair.empty()) && predictor.pairs == false &&
        files_.reading.task != TASK_EMBED) {
      return BadInput("%s reads single texts. Leave out --pair and --pair-column.", model_);
    }
    return texts_.empty() ? PredictToFile(predictor, files_, placement_)
                          : PredictToTerminal(predictor, texts_, pairs_, json_);
  }

  absl::Status CheckArguments() const {
    const bool has_files = !files_.inputs.empty();
    if (has_files != texts_.empty() || has_files == files_.out.empty()) {
      return BadInput("give either files and --out, or --text. See: drover predict --help");
    }
    if (has_files && (!pairs_.empty() || json_)) {
      return BadInput(
          "--pair and --json go with --text. For files, there are --pair-column and --out.");
    }
    return has_files ? CheckPaths(files_) : absl::OkStatus();
  }

  std::string model_;
  FilePrediction files_;
  std::vector<std::string> texts_;
  std::vector<std::string> pairs_;
  bool json_ = false;
  PredictorOptions options_;
  Placement placement_;
  HardwareFlags hardware_{"fp32"};
  HeaderFlags header_;
  ReadingFlags reading_;
};

}  // namespace

std::unique_ptr<Command> PredictCommand() { return std::make_unique<Predict>(); }

}  // namespace drover
