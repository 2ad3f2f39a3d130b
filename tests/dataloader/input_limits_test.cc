#include <zlib.h>

#include "absl/strings/str_join.h"
#include "dataloader/formats/records.h"
#include "dataloader/tokenizer/load.h"
#include "tests/support.h"

namespace drover {
namespace {

std::string Repeated(size_t count, std::string_view text) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result += text;
  return result;
}

// Reads `file` with ReadRecords, and returns the total number of fields in its records.
absl::StatusOr<size_t> CountFields(const Path& file) {
  const ReadOptions options;
  CorpusSummary summary;
  Rejections rejections(options, summary);
  size_t fields = 0;
  const auto take = [&](const Record& record) {
    fields += record.fields.size();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ReadRecords(file, rejections, {[](const Row&) { return true; }, take}));
  return fields;
}

// This would time out if adding a field searched the earlier ones, which takes billions of
// comparisons for these records.
TEST(InputLimitsTest, ReadsRecordsOfSixtyThousandFields) {
  std::vector<std::string> names(60'000);
  for (size_t i = 0; i < names.size(); ++i) names[i] = absl::StrCat("c", i);
  const std::string row = absl::StrJoin(names, ",") + "\n";
  const std::string object = "{\"" + absl::StrJoin(names, "\":1,\"") + "\":1}\n";
  EXPECT_EQ(OrDie(CountFields(WriteScratchFile("a.csv", row + Repeated(10, "x" + row)))), 600'000);
  EXPECT_EQ(OrDie(CountFields(WriteScratchFile("a.jsonl", Repeated(5, object)))), 300'000);
}

TEST(InputLimitsTest, RefusesARecordOfTooManyValues) {
  const std::string record = "{\"a\": [" + Repeated(8'000'000, "[],") + "[]]}\n";
  EXPECT_THAT(CountFields(WriteScratchFile("a.jsonl", record)),
              IsRefusal("a.jsonl:1: it has more than 8000000 values"));
}

TEST(InputLimitsTest, RefusesRecordsThatExpandMoreThanAHundredfold) {
  const Path path = ScratchFolder() / "a.csv.gz";
  gzFile file = gzopen(path.c_str(), "wb");
  gzputs(file, ("text,label\n" + Repeated(20'000, std::string(1000, 'a') + ",1\n")).c_str());
  gzclose(file);
  EXPECT_THAT(CountFields(path), IsRefusal("a.csv.gz: it expands to more than 16 MiB"));
}

TEST(InputLimitsTest, RefusesAHugeOrDeepVocabulary) {
  const Path huge = WriteScratchFile("vocab.txt", "");
  std::filesystem::resize_file(huge, uintmax_t{5} << 30);
  EXPECT_THAT(LoadTokenizer(huge), IsRefusal("vocab.txt is larger than 64 MiB"));
  EXPECT_THAT(LoadTokenizer(WriteScratchFile("vocab.txt", std::string(5'000'000, '\n'))),
              IsRefusal("more than 4194304 lines"));
  const std::string deep = "{\"model\": " + Repeated(200'000, "[") + Repeated(200'000, "]") + "}";
  EXPECT_THAT(LoadTokenizer(WriteScratchFile("tokenizer.json", deep)), IsRefusal("nested more"));
}

}  // namespace
}  // namespace drover
