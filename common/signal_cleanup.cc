#include "common/signal_cleanup.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

namespace drover {
namespace {

sem_t wake_up;
std::atomic<int> caught = 0;

void Catch(int signal) {
  caught = signal;
  ::sem_post(&wake_up);
}

void EndProcessIfCaught() {
  if (caught == 0) return;
  std::signal(caught, SIG_DFL);
  std::raise(caught);
  ::_exit(128 + caught);  // The first process of a container ignores the default action.
}

}  // namespace

SignalCleanup::SignalCleanup(std::function<void()> clean_up) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction current{};
    ::sigaction(signal, nullptr, &current);
    if (current.sa_handler == SIG_DFL) signals_.push_back(signal);
  }
  if (signals_.empty()) return;
  ::sem_init(&wake_up, /*pshared=*/0, /*value=*/0);
  thread_ = std::thread([clean_up = std::move(clean_up)] {
    TEMP_FAILURE_RETRY(::sem_wait(&wake_up));
    if (caught == 0) return;
    clean_up();
    EndProcessIfCaught();
  });
  for (const int signal : signals_) std::signal(signal, Catch);
}

void SignalCleanup::Postpone() {
  if (!thread_.joinable()) return;
  ::sem_post(&wake_up);
  thread_.join();
}

SignalCleanup::~SignalCleanup() {
  if (signals_.empty()) return;
  Postpone();
  for (const int signal : signals_) std::signal(signal, SIG_DFL);
  EndProcessIfCaught();
}

}  // namespace drover
