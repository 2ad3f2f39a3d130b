#include "coordinator/reporting/tensorboard_log.h"

#include <array>
#include <bit>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "common/clock.h"
#include "common/console.h"
#include "coordinator/reporting/tensorboard.pb.h"

namespace drover {
namespace {

// Returns `bytes` followed by their masked CRC-32C, which the TFRecord format requires after each
// length and each record.
std::string WithChecksum(std::string_view bytes) {
  const auto crc = static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
  return absl::StrCat(bytes, AsBytes(std::array{std::rotr(crc, 15) + 0xA282EAD8U}));
}

tensorboard::Record RecordAt(int64_t step) {
  tensorboard::Record record;
  record.set_wall_time(UnixSeconds());
  record.set_step(step);
  return record;
}

}  // namespace

TensorBoardLog::TensorBoardLog(const RunDir& run, int attempt, int64_t resume_step) {
  // TensorBoard reads files in the order of their names, so the attempt number is zero-padded.
  const Path path = run.tensorboard() / absl::StrFormat("events.out.tfevents.%06d.drover", attempt);
  MakeFolders(run.tensorboard()).IgnoreError();
  absl::StatusOr<FileWriter> file = FileWriter::Open(path);
  if (!file.ok()) {
    Disable(file.status());
    return;
  }
  file_ = *std::move(file);
  tensorboard::Record version = RecordAt(0);
  version.set_file_version("brain.Event:2");
  Write(version.SerializeAsString());
  tensorboard::Record start = RecordAt(resume_step + 1);
  start.mutable_session_log()->set_status(1);
  Write(start.SerializeAsString());
}

void TensorBoardLog::Add(const Json& line) {
  tensorboard::Record record = RecordAt(line["step"]);
  const std::string kind = line["kind"];
  for (const auto& [key, value] : line.items()) {
    if (!value.is_number_float()) continue;
    tensorboard::Scalar& scalar = *record.mutable_summary()->add_scalars();
    scalar.set_tag(absl::StrCat(kind, "/", key));
    scalar.set_value(value.get<float>());
  }
  Write(record.SerializeAsString());
}

void TensorBoardLog::Write(const std::string& record) {
  if (!file_) return;
  absl::Status written = file_->Write(
      WithChecksum(AsBytes(std::array<uint64_t, 1>{record.size()})) + WithChecksum(record));
  written.Update(file_->Flush());
  if (!written.ok()) Disable(written);
}

void TensorBoardLog::Disable(const absl::Status& why) {
  Say("warning: TensorBoard will miss the rest of this attempt: %s", why.message());
  file_.reset();
}

}  // namespace drover
