#include "common/json.h"
#include "common/manifest_io.h"
#include "common/numbered_records.h"
#include "common/run_dir.h"
#include "common/staged_folder.h"
#include "tests/support.h"

namespace drover {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

TEST(FileWriterTest, ReportsAFullDisk) {
  FileWriter writer = OrDie(FileWriter::Open("/dev/full", FileWriter::Mode::kAppend));
  ASSERT_OK(writer.Write("buffered"));
  EXPECT_THAT(std::move(writer).Close().status().message(), HasSubstr("No space left"));
}

TEST(MappedFileTest, RecognisesAChangedAShortenedAndAMissingFile) {
  const Path path = WriteScratchFile("file", "abc");
  const FileDigest digest{.bytes = 3, .checksum = ChecksumOf("abc")};
  EXPECT_EQ(OrDie(MappedFile::OpenVerified(path, digest)).bytes(), "abc");
  FlipLastByte(path);
  EXPECT_THAT(MappedFile::OpenVerified(path, digest), IsRefusal("checksum"));
  ASSERT_OK(WriteFileAtomically(path, "ab"));
  EXPECT_THAT(MappedFile::OpenVerified(path, digest), IsRefusal("2 bytes instead of 3"));
  ASSERT_OK(RemoveRecursively(path));
  EXPECT_THAT(MappedFile::OpenVerified(path, digest), IsRefusal("is missing"));
}

TEST(CopyFilesTest, LeavesFoldersOut) {
  const Path from = WriteScratchFile("vocab.txt", "a").parent_path();
  const Path to = ScratchFolder();
  ASSERT_OK(MakeFolders(from / ".ipynb_checkpoints"));
  ASSERT_OK(CopyFiles(from, to));
  EXPECT_THAT(OrDie(ListFolder(to)), testing::ElementsAre(to / "vocab.txt"));
}

TEST(NumberedRecordsTest, GivesANumberToOneWriterOnly) {
  const NumberedRecords records(ScratchFolder() / "records");
  EXPECT_EQ(OrDie(records.Count()), 0);
  ASSERT_OK(records.Add(1, "first"));
  EXPECT_TRUE(absl::IsAlreadyExists(records.Add(1, "second")));
  EXPECT_EQ(OrDie(records.Count()), 1);
  EXPECT_EQ(OrDie(ReadFile(records.record(1))), "first");
}

TEST(NumberedRecordsTest, CountFailsOnARecordThatCannotBeExamined) {
  const NumberedRecords records(ScratchFolder());
  std::filesystem::create_symlink(records.record(1), records.record(1));
  EXPECT_THAT(records.Count().status().message(), HasSubstr("cannot examine"));
}

TEST(RunDirTest, ARunThatWasMovedAwayIsSuperseded) {
  const RunDir run(ScratchFolder() / "run");
  ASSERT_OK(MakeFolders(run.attempts().folder()));
  run.RememberIdentity();
  ASSERT_OK(run.CheckNotMoved());
  ASSERT_OK(RenameDurably(run.root(), run.root().parent_path() / "moved"));
  EXPECT_TRUE(IsSuperseded(run.CheckNotMoved()));
}

TEST(JsonTest, NamesTheLineOfASyntaxError) {
  const auto read = [](const char* text) { return ReadJsonObject(WriteScratchFile("j", text)); };
  EXPECT_THAT(read("{\n\"a\": 1\n\"b\": 2\n}"), IsRefusal("j:3: not valid JSON"));
  EXPECT_THAT(read(""), IsRefusal("j:1: not valid JSON"));
  EXPECT_THAT(read("[]"), IsRefusal("not a JSON object"));
  EXPECT_THAT(read("{\"a\": 1e999}"), IsRefusal("too large"));
}

TEST(StagedFolderTest, LeavesNothingAfterAFailure) {
  const Path parent = ScratchFolder();
  const auto fail_halfway = [](const Path& folder) {
    CHECK_OK(WriteFileAtomically(folder / "half", "x"));
    return BadInput("halfway");
  };
  EXPECT_THAT(CreateFolderAtomically(parent / "out", fail_halfway), IsRefusal("halfway"));
  EXPECT_THAT(OrDie(ListFolder(parent)), IsEmpty());
}

TEST(StagedFolderTest, FillsAnEmptyFolderButNeverOverwrites) {
  const Path out = ScratchFolder();
  const auto write = [](const char* text) {
    return [text](const Path& folder) { return WriteFileAtomically(folder / "file", text); };
  };
  ASSERT_OK(CreateFolderAtomically(out / "", write("first")));
  EXPECT_THAT(CreateFolderAtomically(out, write("second")), IsRefusal("already exists"));
  EXPECT_EQ(OrDie(ReadFile(out / "file")), "first");
}

// In a container every run of a command may get the same process id, so staging names must not
// depend on it.
TEST(StagedFolderTest, DoesNotPublishWhatAKilledRunLeftBehind) {
  const Path out = ScratchFolder() / "out";
  Path first;
  const auto fail = [&](const Path& folder) {
    first = folder;
    return Failure("killed");
  };
  ASSERT_FALSE(CreateFolderAtomically(out, fail).ok());
  ASSERT_OK(MakeFolders(first / "left behind"));
  ASSERT_OK(CreateFolderAtomically(out, [](const Path&) { return absl::OkStatus(); }));
  EXPECT_THAT(OrDie(ListFolder(out)), IsEmpty());
}

TEST(ManifestTest, TellsANewerFormatFromDamage) {
  EXPECT_THAT(ReadManifest<Job>(WriteScratchFile("m", R"({"format_version": 2, "new": 1})"), 1),
              IsRefusal("Upgrade Drover"));
  EXPECT_THAT(ReadManifest<Job>(WriteScratchFile("m", R"({"format_ver)"), 1), IsRefusal("damaged"));
}

}  // namespace
}  // namespace drover
