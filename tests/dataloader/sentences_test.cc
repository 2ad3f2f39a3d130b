#include "dataloader/text/sentences.h"

#include "tests/support.h"

namespace drover {
namespace {

using testing::ElementsAre;

TEST(SentenceTest, SplitsAtStopsButNotAtAbbreviationsOrNumbers) {
  EXPECT_THAT(
      SplitSentences("Dr. J. Doe paid 3.50 in the U.S. Army. \"Why?\" she said. It's Al's. Go!"),
      ElementsAre("Dr. J. Doe paid 3.50 in the U.S. Army.", "\"Why?\" she said.", "It's Al's.",
                  "Go!"));
}

TEST(SentenceTest, SplitsTokenizedTextAndAtAnySpaceButNotAtInitials) {
  EXPECT_THAT(SplitSentences("it rained . we . . . waited ."),
              ElementsAre("it rained .", "we . . . waited ."));
  EXPECT_THAT(SplitSentences("Это А. П. Чехов.\u00A0Да."), ElementsAre("Это А. П. Чехов.", "Да."));
}

TEST(SentenceTest, SplitsScriptsWithoutCapitalsOrSpaces) {
  EXPECT_THAT(SplitSentences("「猫だ。」名前は？ない"),
              ElementsAre("「猫だ。」", "名前は？", "ない"));
  EXPECT_THAT(SplitSentences("यह घर है। वह नदी है।"), ElementsAre("यह घर है।", "वह नदी है।"));
  EXPECT_THAT(SplitSentences("비가 온다. 춥다."), ElementsAre("비가 온다.", "춥다."));
  EXPECT_THAT(SplitSentences("ሰላም ነው። ደህና ነኝ።"), ElementsAre("ሰላም ነው።", "ደህና ነኝ።"));
  const std::string thai = "ฝูงแกะเดินข้ามภูเขาไปยังแม่น้ำในตอนเช้า";
  EXPECT_THAT(SplitSentences(thai + " ๆ นี้ สั้น " + thai), ElementsAre(thai + " ๆ นี้", "สั้น " + thai));
}

}  // namespace
}  // namespace drover
