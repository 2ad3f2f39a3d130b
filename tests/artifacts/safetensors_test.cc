#include "artifacts/checkpoint/safetensors.h"

#include <array>

#include "tests/support.h"

namespace drover {
namespace {

absl::StatusOr<StoredTensors> Parse(const std::string& header, std::string_view data) {
  const std::array<uint64_t, 1> length = {header.size()};
  const Path path = WriteScratchFile("model", absl::StrCat(AsBytes(length), header, data));
  return ParseSafetensors(OrDie(MappedFile::Open(path)), path);
}

TEST(SafetensorsTest, ReadsBothHalfPrecisions) {
  const StoredTensors file = OrDie(Parse(
      R"({"h": {"dtype": "F16", "shape": [1], "data_offsets": [0, 2]},
          "b": {"dtype": "BF16", "shape": [1], "data_offsets": [2, 4]}})",
      AsBytes(std::array<uint16_t, 2>{0x3E00, 0xC020})));
  std::array<float, 1> value{};
  file.at("h").ReadFloats(0, value);
  EXPECT_EQ(value[0], 1.5F);
  file.at("b").ReadFloats(0, value);
  EXPECT_EQ(value[0], -2.5F);
}

TEST(SafetensorsTest, RefusesAHeaderThatDoesNotMatchTheData) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"t": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}})", "beyond the end"},
      {R"({"t": {"dtype": "F32", "shape": [9], "data_offsets": [0, 4]}})", "does not match"},
      {R"({"t": {"dtype": "F32", "shape": [-1], "data_offsets": [0, 4]}})", "malformed"},
      {R"({"t": 1})", "malformed"},
      {"[", "not a safetensors file"},
  };
  for (const auto& [header, message] : cases) {
    EXPECT_THAT(Parse(header, "1234"), IsRefusal(message));
  }
}

TEST(SafetensorsTest, RefusesAHeaderThatIsNestedTooDeep) {
  const std::string nested = std::string(200'000, '[') + std::string(200'000, ']');
  EXPECT_THAT(Parse(R"({"a":)" + nested + R"(,"b":1,"c":2})", ""), IsRefusal("levels of nesting"));
}

}  // namespace
}  // namespace drover
