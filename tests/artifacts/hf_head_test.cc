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

}  // namespace
}  // namespace drover
