#pragma once

#include <functional>
#include <thread>
#include <vector>

namespace drover {

// While this exists, a signal that would end the process (SIGINT, SIGTERM, SIGHUP or SIGPIPE) does
// so only after `clean_up` has run, on a thread of its own. Signals that are ignored or have a
// handler are left alone, so of two nested objects only the outer acts. Not thread-safe.
class SignalCleanup {
 public:
  explicit SignalCleanup(std::function<void()> clean_up);
  SignalCleanup(const SignalCleanup&) = delete;
  SignalCleanup& operator=(const SignalCleanup&) = delete;
  ~SignalCleanup();

  // From now on `clean_up` is not run, and a signal takes effect when this object is destroyed.
  // Does not return if a signal has already arrived.
  void Postpone();

 private:
  std::vector<int> signals_;  // Those that this object handles.
  std::thread thread_;
};

}  // namespace drover
