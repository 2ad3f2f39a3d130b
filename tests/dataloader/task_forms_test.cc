// Tests that tagged words, lists of labels and texts to embed read alike in all the forms that
// users have them in.
#include <set>

#include "absl/strings/str_join.h"
#include "dataloader/task/holdout.h"
#include "dataloader/task/labels.h"
#include "dataloader/task/read_items.h"
#include "dataloader/task/tag_scheme.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

// Returns each item of a file as "texts=labels", or else the error.
std::string ItemsIn(const char* name, std::string_view contents, const TaskReadOptions& reading) {
  const absl::StatusOr<LabelledItems> items = ReadItems(WriteScratchFile(name, contents), reading);
  if (!items.ok()) return items.status().ToString();
  return absl::StrJoin(items->items(), " / ", [](std::string* out, const Item& item) {
    absl::StrAppend(out, item.text(), item.second_texts().empty() ? "" : "+",
                    absl::StrJoin(item.second_texts(), "+"), "=",
                    absl::StrJoin(item.labels(), " "));
    if (item.scored()) absl::StrAppend(out, item.value());
  });
}

TEST(TaggedWordsTest, EveryLayoutGivesTheSameSentences) {
  const std::vector<std::pair<const char*, std::string>> files = {
      {"a.conll", "Ada\tB-PER\n,\tO\n#\tO\n\n#\tO\nRome\tB-LOC\n"},
      {"a.txt", "\uFEFFAda  B-PER \r\n, O\r\n# O\r\n\r\n\r\n# O\r\nRome B-LOC"},
      {"a",
       "-DOCSTART- -X- -X- O\n\nAda N B-NP B-PER\n, , O O\n# S O O\n\n# S O O\nRome N B-NP "
       "B-LOC\n"},
      {"a.tsv", "Ada\tB-PER\n\",\"\tO\n#\tO\n\t\n#\tO\nRome\tB-LOC\n\t\n"},
      {"a.tsv", "# id = 1\n1\tAda\tB-PER\n2\t,\tO\n3\t#\tO\n\n# a note\n1\t#\tO\n2\tRome\tB-LOC\n"},
      {"a.csv", "My tags\n\nWord;Tag\nAda;B-PER\n,;O\n#;O\n;\n#;O\nRome;B-LOC\n"},
      {"a.csv",
       "Sentence #,Word,POS,Tag\nS 1,Ada,N,B-PER\n,\",\",P,O\n,#,S,O\nS 2,#,S,O\n,Rome,N,B-LOC\n"},
      {"a.csv", "doc,words,labels\n0,Ada,B-PER\n0,\",\",O\n0,#,O\n1,#,O\n1,Rome,B-LOC\n"},
      {"a.csv", "sentence_id,words,labels\n0,Ada,B-PER\n0,\",\",O\n0,#,O\n1,#,O\n1,Rome,B-LOC\n"},
      {"a.csv",
       "tokens,ner_tags\n\"['Ada' ','\n '#']\",['B-PER' 'O' 'O']\n\"['#', 'Rome']\",\"['O', "
       "'B-LOC']\"\n"},
      {"a.tsv", "text\ttags\nAda , #\tB-PER O O\n# Rome\tO B-LOC\n"},
      {"a.jsonl", R"({"Tokens": ["Ada", ",", "#"], "tags": ["B-PER", "O", "O"]}
                     {"Tokens": ["left", "out"], "tags": null}
                     {"Tokens": ["#", "Rome"], "tags": ["O", "B-LOC"]})"},
  };
  for (const auto& [name, contents] : files) {
    EXPECT_EQ(ItemsIn(name, contents, {.task = TASK_TOKENS}), "Ada , #=B-PER O O / # Rome=O B-LOC")
        << contents;
  }
}

TEST(TaggedWordsTest, ColumnsAndNamesCanBeChosen) {
  EXPECT_EQ(
      ItemsIn("a", "Ada N B-PER\nran V O\n", {.task = TASK_TOKENS, .columns = {.label = "2"}}),
      "Ada ran=N V");
  EXPECT_EQ(ItemsIn("a.jsonl", R"({"tokens": ["Ada", "ran"], "ner_tags": [1, 0]})",
                    {.task = TASK_TOKENS, .labels = {.names = {"O", "B-PER"}}}),
            "Ada ran=B-PER O");
  std::string conllu = "# text = del mar\n1-2\tdel\t_\t_\t_\t_\t_\t_\t_\t_\n";
  for (const char* word : {"1\tde\tde\tADP", "2\tel\tel\tDET", "3\tmar\tmar\tNOUN"}) {
    absl::StrAppend(&conllu, word, "\t_\t_\t0\troot\t_\t_\n");
  }
  EXPECT_EQ(ItemsIn("a.conllu", conllu, {.task = TASK_TOKENS}), "de el mar=ADP DET NOUN");
}

TEST(TaggedWordsTest, AWordThatCouldNameAColumnIsNoHeader) {
  EXPECT_EQ(ItemsIn("a.conll", "Text text N\ngo go V\nwords word N\n", {.task = TASK_TOKENS}),
            "Text go words=N V N");
  EXPECT_EQ(ItemsIn("a.conll", "1 words word N\n2 go go V\n", {.task = TASK_TOKENS}),
            "words go=N V");
}

TEST(TaggedWordsTest, ABadLineIsNamedOrItsSentenceSkipped) {
  constexpr const char* kFile = "Ada O\n\nRome\nis O\nold O\n";
  EXPECT_THAT(ItemsIn("a.conll", kFile, {.task = TASK_TOKENS}),
              HasSubstr("a.conll:3: the line has 1"));
  EXPECT_EQ(ItemsIn("a.conll", kFile, {.task = TASK_TOKENS, .options = {.skip_bad = true}}),
            "Ada=O");
  EXPECT_THAT(ItemsIn("a.jsonl", R"({"tokens": ["a", "b"], "tags": ["O"]})", {.task = TASK_TOKENS}),
              HasSubstr("a.jsonl:1: the sentence has 2 words, but 1 tags"));
}

std::string EntitiesOf(const TagScheme& scheme, const std::vector<std::string>& tags) {
  return absl::StrJoin(scheme.Entities(tags), " ", [](std::string* out, const Entity& entity) {
    absl::StrAppend(out, entity.type, entity.words.begin, "-", entity.words.end);
  });
}

TEST(TagSchemeTest, EverySchemeMarksTheSameEntities) {
  const TagScheme scheme({"O", "B-PER", "I-PER", "B-LOC", "I-LOC"});
  for (const std::vector<std::string>& tags :
       std::vector<std::vector<std::string>>{{"B-PER", "I-PER", "B-PER", "O", "B-LOC"},
                                             {"I-PER", "I-PER", "B-PER", "O", "I-LOC"},
                                             {"B-PER", "E-PER", "S-PER", "O", "S-LOC"},
                                             {"B-PER", "L-PER", "U-PER", "O", "U-LOC"},
                                             {"b_per", "i_per", "b_Per", "o", "b-loc"},
                                             {"PER-B", "PER-I", "PER-B", "O", "LOC-B"}}) {
    EXPECT_EQ(EntitiesOf(scheme, tags), "PER0-2 PER2-3 LOC4-5") << tags[1];
  }
}

TEST(TagSchemeTest, PlainTagsJoinOnlyBesideAnOutsideTag) {
  EXPECT_EQ(EntitiesOf(TagScheme({"O", "PER"}), {"PER", "PER", "O"}), "PER0-2");
  EXPECT_EQ(EntitiesOf(TagScheme({"NOUN", "VERB"}), {"NOUN", "NOUN"}), "NOUN0-1 NOUN1-2");
  EXPECT_EQ(EntitiesOf(TagScheme({"O", "B", "I"}), {"B", "I", "B"}), "entity0-2 entity2-3");
}

TEST(TagSchemeTest, EntitiesGetTheTagsOfTheModelsOwnScheme) {
  const std::vector<Entity> entities = {{"X", {0, 3}}, {"X", {4, 5}}};
  EXPECT_THAT(TagScheme({"O", "B-X", "I-X"}).Outputs(entities, 5), ElementsAre(1, 2, 2, 0, 1));
  EXPECT_THAT(TagScheme({"O", "B-X", "I-X", "E-X", "S-X"}).Outputs(entities, 5),
              ElementsAre(1, 2, 3, 0, 4));
}

TEST(TagSchemeTest, ANewModelGetsIob2AndDoubtfulTagsAreRefused) {
  EXPECT_THAT(OrDie(ChooseTags({{"S-PER", "a:1", 2}, {"O", "a:1", 9}, {"E-loc", "a:2", 1}}, {})),
              ElementsAre("O", "B-PER", "I-PER", "B-loc", "I-loc"));
  EXPECT_THAT(ChooseTags({{"B-PER", "a:1", 5}, {"0", "a:7", 1}}, {}),
              IsRefusal("a:7: the sentence has the tag \"0\""));
  EXPECT_THAT(ChooseTags({{"0", "a:1", 5}, {"1", "a:7", 1}}, {}), IsRefusal("--label-names"));
  EXPECT_THAT(ChooseTags({{"O", "a:1", 5}}, {}), IsRefusal("every tag is O"));
}

TEST(LabelListsTest, EveryFormGivesTheSameClasses) {
  const TaskReadOptions named{.task = TASK_MULTILABEL, .labels = {.names = {"fog", "ice"}}};
  const std::vector<std::pair<const char*, std::string>> files = {
      {"a.csv", "text,labels\na,\"fog, ice\"\nb,\nx,NA\nc,ice\nd,fog\n"},
      {"a.csv", "Weather\n\nText;Labels\na;fog|ice\nb;\n;\nc;ice|\nd;fog\n"},
      {"a.csv", "text,labels\na,\"fog\nice\"\nb,\nc,ice\nd,fog\n"},
      {"a.csv", "text;fog;ice\na;1,0;1,0\nb;0,0;0,0\nx;1;NA\nc;0;1\nd;1;0\n"},
      {"a.tsv", "text\ttags\na\tfog ice\nb\t\nc\tice\nd\tfog\n"},
      {"a.csv", "text,labels\na,\"['fog', 'ice']\"\nb,[]\nc,['ice']\nd,['fog']\n"},
      {"a.csv", "id,text,fog,ice\n1,a,1,1.0\n0,b,0,\n1,c,FALSE,x\n1,d,yes,0\n"},
      {"a.jsonl", R"({"text": "a", "labels": ["fog", "ice"]}
                     {"text": "b", "labels": []}
                     {"text": "x", "labels": null}
                     {"text": "c", "labels": "ice"}
                     {"text": "d", "labels": ["fog"]})"},
  };
  constexpr const char* kExpected = "a=fog ice / b= / c=ice / d=fog";
  for (const auto& [name, contents] : files) {
    EXPECT_EQ(ItemsIn(name, contents, {.task = TASK_MULTILABEL}), kExpected) << contents;
  }
  for (const char* contents : {"text\tlabels\na\t0,1\nb\t\nc\t1\nd\t0\n",
                               "text\tlabels\na\t[0 1]\nb\t[]\nc\t[1]\nd\t[0]\n",
                               "text\tlabels\na\t[1, 1]\nb\t[0, 0]\nc\t[0. 1.]\nd\t[1.0, 0.0]\n"}) {
    EXPECT_EQ(ItemsIn("a.tsv", contents, named), kExpected) << contents;
  }
}

TEST(LabelListsTest, ANameMayHoldAnotherSeparatorOrASpace) {
  EXPECT_EQ(ItemsIn("a.tsv", "text\tlabels\na\tx,y|z\nb\tz\n", {.task = TASK_MULTILABEL}),
            "a=x,y z / b=z");
  const LabelledItems items =
      OrDie(ReadItems(WriteScratchFile("a.tsv", "text\tlabels\na\thard rock\nb\trock\n"),
                      {.task = TASK_MULTILABEL}));
  EXPECT_THAT(items.items(0).labels(), ElementsAre("hard rock"));
}

TEST(LabelListsTest, AGivenSeparatorIsTakenWhole) {
  EXPECT_EQ(ItemsIn("a.tsv", "text\tlabels\na\tあめ、ゆき\n",
                    {.task = TASK_MULTILABEL, .labels = {.separator = "、"}}),
            "a=あめ ゆき");
  EXPECT_EQ(ItemsIn("a.tsv", "text\tlabels\na\train and sand\n",
                    {.task = TASK_MULTILABEL, .labels = {.separator = " and "}}),
            "a=rain sand");
}

TEST(LabelListsTest, OneOddRowDoesNotChangeWhatTheOthersMean) {
  const std::string file = "text\tlabels\na\t[0, 0, 1]\nb\t[1, 0, 1]\nc\t";
  EXPECT_EQ(ItemsIn("a.tsv", file + "[]\n", {.task = TASK_MULTILABEL}), "a=2 / b=0 2 / c=");
  EXPECT_THAT(ItemsIn("a.tsv", file + "[0, 1]\n", {.task = TASK_MULTILABEL}),
              HasSubstr("a.tsv:4: the other records have a 0 or 1 for each of 3 classes"));
}

TEST(ColumnChoiceTest, AFieldThatTheFirstRecordLacksIsNotPassedOver) {
  EXPECT_THAT(ItemsIn("a.jsonl", R"({"text": "a", "fog": 1, "ice": 0}
                                    {"text": "b", "sun": 1})",
                      {.task = TASK_MULTILABEL}),
              HasSubstr("a.jsonl:2: the record has \"sun\""));
  EXPECT_THAT(ItemsIn("a.jsonl", R"({"text1": "a", "text2": "b"}
                                    {"text1": "c", "text2": "d", "score": 0})",
                      {.task = TASK_EMBED}),
              HasSubstr("a.jsonl:2: the record has \"score\""));
}

TEST(ColumnChoiceTest, AnOddFirstCellDoesNotDropAClass) {
  EXPECT_THAT(ItemsIn("a.csv", "text,fog,ice,sun\na,1,0,?\nb,0,1,1\nc,0,1,0\nd,0,1,1\ne,1,1,0\n",
                      {.task = TASK_MULTILABEL}),
              HasSubstr("the column \"sun\" has 0 and 1"));
}

TEST(LabelListsTest, TwoSeparatorsBetweenClassesAreRefused) {
  EXPECT_THAT(ItemsIn("a.tsv", "text\tlabels\na\tfog;ice\nb\tice,fog\n", {.task = TASK_MULTILABEL}),
              HasSubstr("a.tsv:3: \"ice,fog\" joins classes"));
}

TEST(TaggedWordsTest, ARecordForEachWordIsRefused) {
  std::string file;
  for (int i = 0; i < 30; ++i)
    file += "{\"sentence_id\": 0, \"words\": \"Ada\", \"labels\": \"B-PER\"}\n";
  EXPECT_THAT(ItemsIn("a.jsonl", file, {.task = TASK_TOKENS}), HasSubstr("only one word"));
}

TEST(EmbeddingFilesTest, ALabelIsAScoreOnlyOnRequest) {
  constexpr const char* kFile = "premise,hypothesis,label\na,b,2\n";
  for (const char* contents : {kFile, "premise,hypothesis,gold_label\na,b,neutral\n"}) {
    EXPECT_THAT(ItemsIn("a.csv", contents, {.task = TASK_EMBED}), HasSubstr("labels the pairs"));
  }
  EXPECT_EQ(ItemsIn("a.csv", kFile, {.task = TASK_EMBED, .columns = {.label = "label"}}), "a+b=2");
}

TEST(LabelListsTest, SpellingsMergeAndABadIndicatorIsNamed) {
  const LabelledItems items =
      OrDie(ReadItems(WriteScratchFile("a.csv", "text,labels\na,Fog|ice\nb,fog\nc,fog\n"),
                      {.task = TASK_MULTILABEL}));
  EXPECT_THAT(OrDie(FitTaskForTraining(OrDie(SurveyItems(StreamOf(items))), {})).labels(),
              ElementsAre("fog", "ice"));
  constexpr const char* kFile = "text,fog,ice,votes\na,1,0,1\nb,0,1,7\n";
  EXPECT_THAT(ItemsIn("a.csv", kFile, {.task = TASK_MULTILABEL}),
              AllOf(HasSubstr("a.csv:3: \"votes\" is \"7\""), HasSubstr("--label-column A,B,C")));
  EXPECT_EQ(ItemsIn("a.csv", kFile, {.task = TASK_MULTILABEL, .columns = {.label = "fog,3"}}),
            "a=fog / b=ice");
}

TEST(EmbeddingFilesTest, TheColumnsDecideTheKindOfExample) {
  const TaskReadOptions reading{.task = TASK_EMBED};
  EXPECT_EQ(ItemsIn("a.csv", "id,Query,Passage\n1,a,b\n", reading), "a+b=");
  EXPECT_EQ(ItemsIn("a.csv", "title,abstract\na,b\n", reading), "a+b=");
  EXPECT_EQ(ItemsIn("a.csv", "negative,anchor,positive\nc,a,b\n", reading), "a+b+c=");
  EXPECT_EQ(ItemsIn("a.csv", "sentence1;sentence2;score\na;b;4,5\nc;d;NA\ne;f;0\n", reading),
            "a+b=4.5 / e+f=0");
  EXPECT_EQ(ItemsIn("a.csv", "text\na\n", reading), "a=");
  EXPECT_THAT(ItemsIn("a.csv", "sentence1,sentence2,grade\na,b,3\n", reading),
              HasSubstr("\"grade\" holds numbers"));
  EXPECT_THAT(ItemsIn("a.csv", "anchor,positive\na,b\nc,\n", reading),
              HasSubstr("a.csv:3: \"positive\" is empty"));
}

// Returns the texts that are held out of a set of `texts`, and checks that training has the others.
std::multiset<std::string> HeldOutOf(const std::vector<std::string>& texts) {
  LabelledItems all;
  for (const std::string& text : texts) all.add_items()->set_text(text);
  const HeldOutItems split = OrDie(HoldOut(StreamOf(all)));
  const LabelledItems dev = OrDie(CollectItems(split.dev));
  const LabelledItems train = OrDie(CollectItems(split.train));
  std::multiset<std::string> held;
  for (const Item& item : dev.items()) held.insert(item.text());
  for (const Item& item : train.items()) EXPECT_FALSE(held.contains(item.text()));
  EXPECT_EQ(dev.items_size() + train.items_size(), all.items_size());
  return held;
}

TEST(HoldOutTest, ATenthIsHeldOutByContentAndCopiesStayTogether) {
  std::vector<std::string> texts;
  texts.reserve(200);
  for (int i = 0; i < 200; ++i) texts.push_back(absl::StrCat("text ", i % 100));
  const std::multiset<std::string> held = HeldOutOf(texts);
  EXPECT_EQ(held.size(), 20);
  std::ranges::reverse(texts);
  EXPECT_EQ(HeldOutOf(texts), held);
  EXPECT_EQ(HeldOutOf({"a", "b"}).size(), 1);

  for (const char* rare : {"a", "b", "c"}) {
    texts.assign(20, rare);
    texts.insert(texts.end(), 50, "often");
    texts.insert(texts.end(), 30, "less often");
    EXPECT_EQ(HeldOutOf(texts).size(), 20);
  }

  LabelledItems same;
  for (int i = 0; i < 30; ++i) same.add_items()->set_text("a");
  EXPECT_THAT(HoldOut(StreamOf(same)), IsRefusal("too few different texts"));
}

TEST(HoldOutTest, EveryClassKeepsATextToTrainOn) {
  for (const bool multilabel : {false, true}) {
    LabelledItems all;
    for (int i = 0; i < 300; ++i) {
      Item& item = *all.add_items();
      item.set_text(absl::StrCat("text ", i));
      *(multilabel ? item.add_labels() : item.mutable_label()) =
          absl::StrCat("class ", std::min(i, 100));
    }
    const LabelledItems dev = OrDie(CollectItems(OrDie(HoldOut(StreamOf(all))).dev));
    EXPECT_EQ(dev.items_size(), 30);
    for (const Item& item : dev.items())
      EXPECT_EQ(multilabel ? item.labels(0) : item.label(), "class 100");
  }
}

}  // namespace
}  // namespace drover
