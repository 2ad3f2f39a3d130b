// `drover tokenize`: prints the tokens of each line of standard input.
#include <iostream>

#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/flags/shared_flags.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr int kMaxLineBytes = 16 << 20;

class Tokenize final : public Command {
  Help help() const override {
    return {"tokenize", "Print the ids of each line of standard input, without special tokens",
            "  echo 'Hello, world.' | drover tokenize --tokenizer data/wiki\n"
            "  drover tokenize --tokenizer vocab.txt --pieces < sample.txt"};
  }

  void Declare(Flags& flags) override {
    tokenizer_.Declare(flags);
    flags.Switch("--pieces", pieces_, "Print the pieces instead of their ids");
  }

  absl::Status Prefetch() const override { return tokenizer_.Load().status(); }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(const auto tokenizer, tokenizer_.Load());
    const auto spell = [&](std::string* out, TokenId id) {
      *out += pieces_ ? tokenizer->vocabulary().pieces[id] : std::to_string(id);
    };
    std::vector<char> buffer(kMaxLineBytes + 1);
    int64_t number = 1;
    for (; std::cin.getline(buffer.data(), std::ssize(buffer)); ++number) {
      // gcount() includes the newline, which the last line may lack.
      const std::string_view line(buffer.data(), std::cin.gcount() - (std::cin.eof() ? 0 : 1));
      if (FindInvalidUtf8(line) != std::string::npos) {
        return BadInput("standard input:%d: not UTF-8. Convert the text with iconv.", number);
      }
      std::vector<TokenId> ids;
      tokenizer->Encode(line, ids);
      std::cout << absl::StrJoin(ids, " ", spell) << '\n';
    }
    if (!std::cin.eof()) {
      return BadInput(
          "standard input:%d: a line of more than %d MiB, which is the limit. Split it.", number,
          kMaxLineBytes >> 20);
    }
    return std::cout.flush() ? absl::OkStatus() : Failure("cannot write to standard output");
  }

  TokenizerFlags tokenizer_;
  bool pieces_ = false;
};

}  // namespace

std::unique_ptr<Command> TokenizeCommand() { return std::make_unique<Tokenize>(); }

}  // namespace drover
