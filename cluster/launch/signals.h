#pragma once

namespace drover {

// While one of these exists, SIGINT, SIGTERM, SIGHUP and SIGUSR2 are noted instead of ending the
// process, and SIGPIPE is ignored. At most one may exist at a time.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  // Whether any has arrived.
  static bool requested();

  // Whether SIGTERM was among them.
  static bool terminated();

  // Whether the user pressed Ctrl-C again, at least a second after the first request. Wrappers such
  // as `timeout` deliver one interrupt twice.
  static bool insisted();
};

}  // namespace drover
