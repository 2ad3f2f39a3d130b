#include "common/staged_folder.h"

#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <functional>
#include <random>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"

namespace drover {
namespace {

// While this object exists, SIGINT, SIGTERM, SIGHUP and SIGPIPE end the process only after
// `clean_up` has run, on its own thread. Signals that are ignored or have a handler are left alone,
// so of two nested objects only the outer one acts. Not thread-safe.
class SignalCleanup {
 public:
  explicit SignalCleanup(std::function<void()> clean_up);
  SignalCleanup(const SignalCleanup&) = delete;
  SignalCleanup& operator=(const SignalCleanup&) = delete;
  ~SignalCleanup();

  // Cancels `clean_up`, and defers any later signal until this object is destroyed. Does not return
  // if a signal has already arrived.
  void Postpone();

 private:
  std::vector<int> signals_;  // The signals that this object handles.
  std::thread thread_;
};

sem_t signal_semaphore;
std::atomic<int> caught_signal = 0;

void CatchSignal(int signal) {
  caught_signal = signal;
  ::sem_post(&signal_semaphore);
}

void EndProcessIfCaught() {
  if (caught_signal == 0) return;
  std::signal(caught_signal, SIG_DFL);
  std::raise(caught_signal);
  ::_exit(128 + caught_signal);  // PID 1 in a container survives the signal, so exit explicitly.
}

SignalCleanup::SignalCleanup(std::function<void()> clean_up) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction current{};
    ::sigaction(signal, nullptr, &current);
    if (current.sa_handler == SIG_DFL) signals_.push_back(signal);
  }
  if (signals_.empty()) return;
  ::sem_init(&signal_semaphore, /*pshared=*/0, /*value=*/0);
  thread_ = std::thread([clean_up = std::move(clean_up)] {
    TEMP_FAILURE_RETRY(::sem_wait(&signal_semaphore));
    if (caught_signal == 0) return;
    clean_up();
    EndProcessIfCaught();
  });
  for (const int signal : signals_) std::signal(signal, CatchSignal);
}

void SignalCleanup::Postpone() {
  if (!thread_.joinable()) return;
  ::sem_post(&signal_semaphore);
  thread_.join();
}

SignalCleanup::~SignalCleanup() {
  if (signals_.empty()) return;
  Postpone();
  for (const int signal : signals_) std::signal(signal, SIG_DFL);
  EndProcessIfCaught();
}

// The name prefix of a staging folder that lies inside the output folder.
constexpr std::string_view kInnerStaging = ".drover-partial";

// The name of the only entry in CreateFolderAtomically's staging folder. Only this entry is ever
// removed, so a user's folder with a similar name is safe.
constexpr std::string_view kContents = "drover-unfinished";

// The hidden folder that holds the entries still to be moved up into the output folder.
constexpr std::string_view kArriving = ".drover-arriving";

// Returns whether `entry` makes its folder count as not empty. lost+found does not, because every
// new file system has one.
bool IsContent(const Path& entry) {
  const std::string name = entry.filename().string();
  return !name.starts_with(kInnerStaging) && name != kArriving && name != "lost+found";
}

absl::Status CheckHasNoContent(const Path& folder) {
  const absl::StatusOr<std::vector<Path>> entries = ListFolder(folder);
  if (entries.ok() && std::ranges::none_of(*entries, IsContent)) return absl::OkStatus();
  return BadInput(
      "%s already exists and is not an empty folder. Remove it or choose another folder.",
      folder.string());
}

void RemoveStaging(const Path& staging) {
  // Renaming first stops a writer from adding files during the removal.
  const Path removed = staging / absl::StrCat(kContents, ".removed");
  std::error_code ignored;
  std::filesystem::rename(staging / kContents, removed, ignored);
  for (const Path& path : {removed, staging / kContents}) RemoveRecursively(path).IgnoreError();
  ::rmdir(staging.c_str());
}

// Removes every staging folder of the published `target`. None of them can be published any more,
// even if its writer is still running.
void RemoveAllStagingOf(const Path& target) {
  for (const Path& start :
       {Path(target).concat(".partial-"), (target / kInnerStaging).concat("-")}) {
    for (const Path& entry : ListFolder(start.parent_path()).value_or(std::vector<Path>())) {
      if (entry.string().starts_with(start.string())) RemoveStaging(entry);
    }
  }
}

absl::Status MoveEntries(const Path& from, const Path& to, std::string_view last) {
  ASSIGN_OR_RETURN(std::vector<Path> entries, ListFolder(from));
  std::ranges::stable_partition(entries,
                                [&](const Path& entry) { return entry.filename() != last; });
  for (const Path& entry : entries) RETURN_IF_ERROR(RenameDurably(entry, to / entry.filename()));
  ::rmdir(from.c_str());
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckIsNewFolder(const Path& folder) {
  if (folder.empty()) return BadInput("the output folder's name is empty");
  if (!Exists(folder)) return absl::OkStatus();
  if (IsBeingPublished(folder)) {
    return BadInput(
        "%s already exists: another command is completing it, or was killed while doing so. Move "
        "what is left in %s up into it, or choose another folder.",
        folder.string(), (folder / kArriving).string());
  }
  return CheckHasNoContent(folder);
}

Path StagingPathOf(const Path& folder) {
  return IsFolder(folder) ? Absolute(folder) / kInnerStaging : Absolute(folder).concat(".partial");
}

absl::Status PublishFolder(const Path& staged, const Path& folder, std::string_view last) {
  RETURN_IF_ERROR(CheckIsNewFolder(folder));
  const Path target = Absolute(folder);
  if (!Exists(target)) return RenameDurably(staged, target);
  // The rename acts as a lock: it fails while another process is moving its entries up. If that
  // process has already finished, the check below fails instead.
  RETURN_IF_ERROR(RenameDurably(staged, target / kArriving));
  if (absl::Status taken = CheckHasNoContent(folder); !taken.ok()) {
    RenameDurably(target / kArriving, staged).IgnoreError();
    RemoveRecursively(target / kArriving).IgnoreError();
    return taken;
  }
  return MoveEntries(target / kArriving, target, last);
}

bool IsBeingPublished(const Path& folder) { return Exists(folder / kArriving); }

absl::Status CreateFolderAtomically(const Path& folder,
                                    const std::function<absl::Status(const Path&)>& fill,
                                    std::string_view last) {
  RETURN_IF_ERROR(CheckIsNewFolder(folder));
  const Path target = Absolute(folder);
  const Path staging = StagingPathOf(folder).concat(absl::StrCat("-", std::random_device()()));
  SignalCleanup on_signal([&] { RemoveStaging(staging); });
  if (const absl::Status made = MakeFolders(staging / kContents); !made.ok()) {
    return BadInput("cannot write to %s (%s). Choose another folder.", folder.string(),
                    made.message());
  }
  absl::Status status = fill(staging / kContents);
  on_signal.Postpone();
  if (status.ok()) status = PublishFolder(staging / kContents, folder, last);
  RemoveStaging(staging);
  if (status.ok()) {
    RemoveAllStagingOf(target);
    return status;
  }
  // If another command published the folder first, report that, because it caused the failure here.
  RETURN_IF_ERROR(CheckIsNewFolder(folder));
  return status;
}

}  // namespace drover
