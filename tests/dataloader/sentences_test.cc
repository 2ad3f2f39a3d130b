#include "dataloader/text/sentences.h"

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::ElementsAre;

// Checks that each text is split exactly where it has " | " in place of a space.
void ExpectSplits(std::initializer_list<std::string_view> marked_texts) {
  for (const std::string_view marked : marked_texts) {
    const std::string text = absl::StrReplaceAll(marked, {{" | ", " "}});
    EXPECT_EQ(absl::StrJoin(SplitSentences(text), " | "), marked);
  }
}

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

TEST(SentenceTest, AnAbbreviationEndsASentenceOnlyBeforeAWordThatStartsOne) {
  ExpectSplits({
      "The wool went to the U.K. | Nobody bought it.",
      "The wool went to the U.K. Treasury and the U.S. All-Stars.",
      "We sold it to Hale & Co. | “They paid late.”",
      "She has a Ph.D. | Doesn't that help? | He moved to D.C. | Will you follow?",
      "Ask George F. Will or J. A. Lee or J.-P. Roux.",
      "The choice fell on Ann and I. | We refused.",
      "Kale has vitamin K. | Spinach has more.",
      "They live on Birch Dr. | It floods. | Ask Dr. Who or “Mr. He” about St. Ives.",
      "See Hill v. The Crown, e.g. The Times of that day.",
      "The gate shut at 9 p.m. | Mrs. Oak had the key. | By 7 a.m. Mrs. Oak was back.",
      "It opens at 9 a.m. Monday. | P.S. The gate sticks.",
      "It shuts at 6 p.m. Oslo time, or 5 p.m. GMT. | Come by 4 p.m. | Bring boots.",
      "Fleece Inc. (FLC) rose. | We bought rakes, hoes, etc. | Prices fell.",
      "It sold well (in the U.S.). | Canada came next.",
  });
}

TEST(SentenceTest, SomeWordsAreAbbreviationsOnlyBeforeANumber) {
  ExpectSplits({
      "Read Art. 12 and no. 4 of file n°. 77 first.",
      "No. | Sheep like art. | Goats do not.",
      "We met on the 21st. | Rain fell. | Vio la señal. | Luego paró.",
  });
}

TEST(SentenceTest, EachListItemIsASentenceWithItsMarker) {
  ExpectSplits({
      "1. Dig the bed | 2. Sow the seed | 3. Water it",
      "1. First step | 2. Second step",
      "7) Dig. | Take care. | 8) Sow.",
      "1.) dig | 2.) sow",
      "(a) Dig | (b) Sow",
      "a. Dig. | b. Sow | c. Water",
      "A. Dig | B. Sow",
      "i. Dig | ii. Sow | iii. Water | iv. Weed | v. Wait | vi. Reap",
      "h) Dig | i) Sow | j) Water",
      "• Dig | • Sow",
      "◦99. Dig | ◦100. Sow",
      "- 1. Log in | - 2. Log out",
      "Do this: | 1. Dig | 2. Sow",
      "Do this. | a) Dig | b) Sow",
      "1. Hale Ltd. | 2. Oak & Co. | 3. Birch",
  });
}

TEST(SentenceTest, NumbersAndInitialsAreNotTakenForListMarkers) {
  ExpectSplits({
      "We won game 1. | They won game 2. | Rain came.",
      "1. Turn the dial to 2. | Then wait.",
      "1. Go to step 2. | Then wait.",
      "1. See Fig. 2. | It shows the bed.",
      "1. Press 2. | 2. Wait.",
      "A. B. Hale and B. Oak met.",
      "J. Hale met K. Oak.",
      "(1) It is wet, (2) It is cold and (3) It is dark.",
      "There are two causes: (1) rain (2) frost.",
      "The count: 1. | It was low.",
      "1984. | That was the year.",
  });
}

TEST(SentenceTest, AnEllipsisEndsASentenceOnlyWithAFullStopOrBeforeACapital) {
  ExpectSplits({
      "The flock . . . Tom says, is lost.",
      "The flock is lost . . . . | Tom left.",
      "The flock is lost. | . . . Tom left. . . .",
      "It was ... well ... I forget... | Tom knows… | Ask him… or not.",
      "“The flock [...] Tom said” (Hale 5). | It was lost [...]. | Tom left.",
  });
}

TEST(SentenceTest, ARemarkInBracketsStaysWithItsSentence) {
  ExpectSplits({
      "He wrote “It is lost.” (Hale 5). | She agreed.",
      "Baa! (1971) was a hit (!) In Wales.",
      "It is lost. | (Tom left.) | She agreed.",
  });
}

TEST(SentenceTest, LongRunsOfMarksAndMarkersKeepAllTheirText) {
  for (const std::string_view unit :
       {". ", "1. ", "a. A ", "• ", ": 1) A ", "U.S. (", "! (", "… "}) {
    std::string text;
    for (int i = 0; i < 5'000; ++i) text += unit;
    text += "end";
    EXPECT_EQ(absl::StrJoin(SplitSentences(text), " "), text) << unit;
  }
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
