#include "cluster/launch/signals.h"

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>

namespace drover {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP, SIGUSR2, SIGPIPE};

std::array<struct sigaction, kSignals.size()> previous_actions;
std::atomic<bool> was_warned = false;
std::atomic<bool> was_requested = false;  // By any signal but SIGUSR2.
std::atomic<bool> was_terminated = false;
std::atomic<bool> was_interrupted_again = false;
std::atomic<Clock::rep> first_request_time = 0;

void RecordSignal(int signal) {
  if (signal == SIGPIPE) return;  // A closed `| tee` must not end a run that has yet to save.
  if (signal == SIGTERM) was_terminated = true;
  const Clock::rep now = Clock::now().time_since_epoch().count();
  if (!StopSignals::requested()) {
    first_request_time = now;
  } else if (signal == SIGINT &&
             Clock::duration(now - first_request_time) > std::chrono::seconds(1)) {
    was_interrupted_again = true;
  }
  (signal == SIGUSR2 ? was_warned : was_requested) = true;
}

}  // namespace

StopSignals::StopSignals() {
  was_warned = false;
  was_requested = false;
  was_terminated = false;
  was_interrupted_again = false;
  struct sigaction action{};
  action.sa_handler = RecordSignal;
  action.sa_flags = SA_RESTART;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    ::sigaction(kSignals[i], nullptr, &previous_actions[i]);
    const bool under_nohup = kSignals[i] == SIGHUP && previous_actions[i].sa_handler == SIG_IGN;
    if (!under_nohup) ::sigaction(kSignals[i], &action, nullptr);
  }
}

StopSignals::~StopSignals() {
  for (size_t i = 0; i < kSignals.size(); ++i) {
    ::sigaction(kSignals[i], &previous_actions[i], nullptr);
  }
}

bool StopSignals::requested() { return was_requested || was_warned; }
bool StopSignals::warned() { return was_warned; }
void StopSignals::ForgetWarning() { was_warned = false; }
bool StopSignals::terminated() { return was_terminated; }
bool StopSignals::interrupted_again() { return was_interrupted_again; }

}  // namespace drover
