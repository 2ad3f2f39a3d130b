#include "common/manifest_io.h"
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

TEST(ManifestTest, TellsANewerFormatFromDamage) {
  EXPECT_THAT(ReadManifest<Job>(WriteScratchFile("m", R"({"format_version": 2, "new": 1})"), 1),
              IsRefusal("Upgrade Drover"));
  EXPECT_THAT(ReadManifest<Job>(WriteScratchFile("m", R"({"format_ver)"), 1), IsRefusal("damaged"));
}

}  // namespace
}  // namespace drover
