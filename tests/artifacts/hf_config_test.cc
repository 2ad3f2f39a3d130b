#include "artifacts/hf/config.h"
#include "tests/support.h"

namespace drover {
namespace {

TEST(HfConfigTest, RefusesWhatTheEncoderWouldComputeDifferently) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"model_type": "roberta"})", "model_type is 'roberta'"},
      {R"({"model_type": 3})", "model_type is '3', but must be one of: albert, "},
      {"{}", "model_type is missing. It must be albert, "},
      {R"({"model_type": "bert", "hidden_act": "relu"})", "hidden_act is 'relu'"},
      {R"({"model_type": "bert", "position_embedding_type": "relative_key"})", "relative_key"},
      {R"({"model_type": "albert", "tie_word_embeddings": false})", "tie_word_embeddings"},
  };
  for (const auto& [json, message] : cases) {
    EXPECT_THAT(ReadHfConfig(WriteScratchFile("config.json", json)), IsRefusal(message));
  }
}

}  // namespace
}  // namespace drover
