#include "dataloader/formats/json_record.h"

#include "dataloader/formats/corpus.h"
#include "dataloader/formats/records.h"
#include "tests/support.h"

namespace drover {
namespace {

// Returns the text that a corpus gets from a JSONL file of one `record`.
absl::StatusOr<std::string> TextAsCorpus(std::string_view record) {
  std::string text;
  const auto take = [&](const Paragraph& paragraph) {
    text += paragraph.text;
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ReadCorpus({{WriteScratchFile("a.jsonl", record)}}, "test", take).status());
  return text;
}

// Returns the field "text" that a task gets from the same file.
absl::StatusOr<std::string> TextAsLabelledFile(std::string_view record) {
  const ReadOptions options;
  CorpusSummary summary;
  Rejections rejections(options, summary);
  std::string text;
  const auto take = [&](const Record& parsed) {
    if (!parsed.fields.at("text").is_string()) return BadInput("there is no text.");
    text = parsed.fields.at("text").get<std::string>();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ReadRecords(WriteScratchFile("a.jsonl", record), rejections, {.take = take}));
  return text;
}

absl::StatusOr<ParsedRecord> ParseWholeRecord(std::string record) {
  return MakeJsonTreeParser()(record);
}

TEST(JsonRecordTest, CorporaAndTasksAcceptAnyValueInAFieldThatIsNotUsed) {
  for (const char* value :
       {"NaN", "Infinity", "-Infinity", "1e999", "123456789012345678901234567890", "None", "nan",
        R"("\ud83d")", "[1, NaN]", "[1 2]", R"({"a": NaN})", R"({"a" 1})"}) {
    for (const std::string& record : {absl::StrCat(R"({"x": )", value, R"(, "text": "é"})"),
                                      absl::StrCat(R"({"text": "é", "x": )", value, " }")}) {
      EXPECT_EQ(TextAsCorpus(record).value_or("refused"), "é") << record;
      EXPECT_EQ(TextAsLabelledFile(record).value_or("refused"), "é") << record;
    }
  }
}

TEST(JsonRecordTest, CorporaAndTasksRefuseTheSameBrokenRecords) {
  for (const char* record :
       {R"({"text": "a")", R"({"text": "a",})", R"({"text": "a" "x": 1})", R"({"text": "a", x: 1})",
        R"({"text": "a", "x": [})", R"({"text": "a"} {})", R"({"text": "a", "x": "})",
        "{\"text\": \"a\", \"x\": \"\t\"}"}) {
    EXPECT_THAT(TextAsCorpus(record), IsRefusal("a.jsonl:1: not a whole JSON object")) << record;
    EXPECT_THAT(TextAsLabelledFile(record), IsRefusal("a.jsonl:1: not a whole JSON object"))
        << record;
  }
}

TEST(JsonRecordTest, CorporaAndTasksRefuseABadValueInTheFieldThatIsUsed) {
  EXPECT_THAT(TextAsCorpus(R"({"text": NaN})"), IsRefusal("not text"));
  EXPECT_THAT(TextAsLabelledFile(R"({"text": NaN})"), IsRefusal("there is no text"));
  EXPECT_THAT(TextAsCorpus(R"({"text": "\ud83d"})"), IsRefusal("half of a surrogate pair"));
  EXPECT_THAT(TextAsLabelledFile(R"({"text": "\ud83d"})"),
              IsRefusal("field \"text\" is not valid JSON"));
}

TEST(JsonRecordTest, ValidJsonGivesTheSameTreeAsTheStrictParser) {
  const std::string record =
      R"({"b": 1, "a": [true, false, null, -2, 0.1, 3.0, 1e3, 18446744073709551615,)"
      R"( 123456789012345678901234567890], "c": {"d": [{}, [], "\u00e9\n"]} , "b": "last"})";
  const ParsedRecord parsed = OrDie(ParseWholeRecord(record));
  EXPECT_EQ(Dump(parsed.fields), Dump(OrDie(ParseJson(record))));
  EXPECT_EQ(parsed.malformed_field, std::nullopt);
}

TEST(JsonRecordTest, NanIsNullButAMalformedListIsNeverTakenForAnEmptyOne) {
  const ParsedRecord parsed = OrDie(ParseWholeRecord(R"({"a": NaN, "b": ["x" "y"], "c": [1]})"));
  EXPECT_TRUE(parsed.fields.at("a").is_null());
  EXPECT_TRUE(parsed.fields.at("b").is_discarded());
  EXPECT_EQ(Dump(parsed.fields.at("c")), "[1]");
  EXPECT_EQ(parsed.malformed_field, "b");
}

TEST(JsonRecordTest, AStrayBracketCannotHideNestingThatWouldOverflowTheStack) {
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  const auto parsed = ParseWholeRecord(R"({"a": ], "b": )" + deep + "}");
  EXPECT_TRUE(!parsed.ok() || parsed->fields.at("b").is_discarded());
}

}  // namespace
}  // namespace drover
