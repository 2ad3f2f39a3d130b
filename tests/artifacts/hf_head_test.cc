#include "artifacts/hf/head.h"
#include "tests/support.h"

namespace drover {
namespace {

TEST(HfHeadTest, VeryManyClassesAreWrittenAndReadInOrder) {
  constexpr int kClasses = 200'000;
  ModelConfig model;
  model.set_family(FAMILY_BERT);
  model.set_head(HEAD_CLASSES);
  for (int i = 0; i < kClasses; ++i) model.add_labels(absl::StrCat("class ", i));
  Json config;
  config["architectures"].push_back(HfClass(model));
  WriteHfHead(model, config);
  EXPECT_EQ(config["label2id"]["class 12"], 12);

  model.clear_labels();
  ASSERT_OK(ReadHfHead(config, model));
  ASSERT_EQ(model.labels_size(), kClasses);
  EXPECT_EQ(model.labels(100), "class 100");
}

TEST(HfHeadTest, ANewHeadTakesTheDropoutThatTheConfigGivesIt) {
  const Json config = {{"classifier_dropout", 0.41},
                       {"classifier_dropout_prob", 0.42},
                       {"seq_classif_dropout", 0.43},
                       {"qa_dropout", 0.44}};
  const auto dropout = [&](Family family, Head head) {
    ModelConfig model;
    model.set_family(family);
    model.set_head(head);
    return OrDie(ReadClassifierDropout(config, model));
  };
  EXPECT_EQ(dropout(FAMILY_BERT, HEAD_CLASSES), 0.41);
  EXPECT_EQ(dropout(FAMILY_BERT, HEAD_SPAN), 0);
  EXPECT_EQ(dropout(FAMILY_ALBERT, HEAD_NUMBER), 0.42);
  EXPECT_EQ(dropout(FAMILY_DISTILBERT, HEAD_CHOICE), 0.43);
  EXPECT_EQ(dropout(FAMILY_DISTILBERT, HEAD_SPAN), 0.44);
}

}  // namespace
}  // namespace drover
