// Catches the signals that ask a run to save and stop.
#pragma once

namespace drover {

// While one of these exists, SIGINT, SIGTERM, SIGHUP and SIGUSR2 are recorded instead of ending the
// process, and SIGPIPE is ignored. At most one may exist at a time. Constructing one clears the
// record of earlier signals, and destroying one does not.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  // Whether any of the four stop signals has arrived.
  static bool requested();

  // Whether SIGTERM has arrived, which is how Slurm begins to end a job.
  static bool terminated();

  // Whether SIGUSR2 has arrived, which is Slurm's warning of the time limit.
  static bool warned();

  // Forgets that SIGUSR2 has arrived.
  static void ForgetWarning();

  // Whether the user pressed Ctrl-C again, more than a second after the first stop signal. A
  // quicker repeat does not count, because wrappers such as `timeout` deliver one interrupt twice.
  static bool interrupted_again();
};

}  // namespace drover
