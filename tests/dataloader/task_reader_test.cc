#include "dataloader/task/reader.h"
#include "tests/support.h"

namespace drover {
namespace {

TEST(TaskReaderTest, SkippingABadSquadParagraphKeepsTheQuestionsAfterIt) {
  const Path file = WriteScratchFile("dev.json", R"({"data": [{"paragraphs": [
      {"context": "a", "qas": [{"id": "before", "question": "q", "answers": []}]},
      {"context": "b"},
      {"context": "c", "qas": [{"id": "after", "question": "q", "answers": []}]}]}]})");
  EXPECT_THAT(ReadItems(file, {.task = TASK_SQUAD2}), IsRefusal("no column \"qas\""));

  const LabelledItems read =
      OrDie(ReadItems(file, {.task = TASK_SQUAD2, .options = {.skip_bad = true}}));
  ASSERT_EQ(read.items_size(), 2);
  EXPECT_EQ(read.items(1).id(), "after");
}

}  // namespace
}  // namespace drover
