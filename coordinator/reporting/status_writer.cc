#include "coordinator/reporting/status_writer.h"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <utility>

#include "cluster/slurm/slurm.h"
#include "common/clock.h"
#include "common/host.h"
#include "common/manifest_io.h"
#include "coordinator/run/folder_id.h"
#include "coordinator/run/run_status.h"

namespace drover {
namespace {

constexpr auto kWriteInterval = std::chrono::milliseconds(400);

void SleepUnlessStopped(const std::stop_token& stop, std::chrono::milliseconds time) {
  std::mutex unshared;
  std::unique_lock lock(unshared);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
}

void TryToReserve(const Path& path) {
  constexpr size_t kReservedBytes = size_t{1} << 16;
  if (absl::StatusOr<FileWriter> file = FileWriter::Open(path); file.ok()) {
    file->Write(std::string(kReservedBytes, ' ')).IgnoreError();
  }
}

}  // namespace

StatusWriter::StatusWriter(RunDir run) : run_(std::move(run)) {
  const slurm::JobRun job = slurm::OwnJob().value_or(slurm::JobRun());
  status_.set_format_version(kStatusFormatVersion);
  status_.set_host(HostName());
  status_.set_pid(::getpid());
  status_.set_process_start(ProcessStartTime(::getpid()));
  status_.set_slurm_job(job.id);
  status_.set_slurm_restarts(job.restarts);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    for (bool last = false; !last;) {
      SleepUnlessStopped(stop, kWriteInterval);
      last = stop.stop_requested();
      Write();
    }
  });
}

StatusWriter::~StatusWriter() {
  thread_ = {};  // Joins the thread, which writes once more before it exits.
  if (has_written_ && run_.CheckNotMoved().ok()) ::unlink(reserve_path().c_str());
}

void StatusWriter::Update(const std::function<void(RunStatus&)>& change) {
  const std::scoped_lock lock(mutex_);
  change(status_);
}

void StatusWriter::Write() {
  const std::scoped_lock one_at_a_time(write_mutex_);
  RunStatus status;
  Update([&](RunStatus& current) {
    current.set_beat(current.beat() + 1);
    current.set_written_at(UnixSeconds());
    status = current;
  });
  if (status.attempt() == 0 || Exists(run_.attempts().record(status.attempt() + 1))) return;
  if (!run_.CheckNotMoved().ok()) return;
  if (!std::exchange(has_written_, true)) TryToReserve(reserve_path());
  *status.mutable_folder() = IdOf(run_);
  worker_list_.Abridge(run_, status);
  const std::string json = ToJson(status, /*with_zeros=*/true);
  if (IsOutOfSpace(WriteFileWithoutSync(run_.status(), json)) &&
      ::unlink(reserve_path().c_str()) == 0) {
    WriteFileWithoutSync(run_.status(), json).IgnoreError();
  }
}

}  // namespace drover
