// Fuzzes the readers of corpora and labelled files. They must either refuse the input or give valid
// paragraphs, and splitting those into sentences must lose nothing but whitespace.
#include <algorithm>

#include "dataloader/formats/corpus.h"
#include "dataloader/task/read_items.h"
#include "dataloader/text/sentences.h"
#include "dataloader/text/unicode.h"
#include "tests/fuzz/input_file.h"

namespace drover {
namespace {

int64_t CountNonWhitespace(std::string_view text) {
  return std::ranges::count_if(ToUtf32(text), [](char32_t c) { return !IsWhitespace(c); });
}

absl::Status Check(const Paragraph& paragraph) {
  CHECK(FindInvalidUtf8(paragraph.text) == std::string_view::npos);
  CHECK(paragraph.text.size() <= kMaxPieceBytes &&
        paragraph.text.find('\n') == std::string_view::npos);
  int64_t unaccounted = CountNonWhitespace(paragraph.text);
  CHECK(unaccounted > 0);
  for (const std::string_view sentence : SplitSentences(paragraph.text))
    unaccounted -= CountNonWhitespace(sentence);
  CHECK(unaccounted == 0);
  return absl::OkStatus();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Path file = InputFile(data, size);
  const auto forced = static_cast<Format>(size % static_cast<size_t>(Format::kParquet));
  for (const ReadOptions& options :
       {ReadOptions(), ReadOptions{.format = forced,
                                   .encoding = size % 7 == 0 ? "shift_jis" : "",
                                   .text_field = std::array{"", "2", "m.b"}[size % 3],
                                   .skip_bad = true}}) {
    ReadCorpus({{file}, options}, "fuzz", Check).IgnoreError();
  }
  const Task task =
      std::array{TASK_CLASSIFY, TASK_STSB, TASK_SQUAD2, TASK_SWAG, TASK_RACE}[size % 5];
  ReadItems(file, {.task = task, .options = {.skip_bad = size % 2 == 0}}).IgnoreError();
  return 0;
}

}  // namespace drover
