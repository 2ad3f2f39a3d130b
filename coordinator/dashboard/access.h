// How a run's owner gets to its dashboard. A page has the token of its own server, which ends with
// that server. Scripts read RUN/token, which each server that starts replaces.
#pragma once

#include <optional>
#include <string>

#include "common/run_dir.h"

namespace drover::dashboard {

// What RUN/token holds now. Empty if there is none, or it is somebody else's.
std::optional<std::string> ReadToken(const RunDir& run);

// Does nothing for somebody else's run, or one that cannot be written.
void ReplaceToken(const RunDir& run);

// Stores the token of the coordinator's own server, likewise, for WithPageToken.
void StorePageToken(const RunDir& run, const std::string& token);

// The coordinator's `url` with its token, or "" if this user cannot read that.
std::string WithPageToken(const RunDir& run, const std::string& url);

// Whether standard error is a terminal. Anything else may be a log that others can read.
bool MayPrintTokenAsMessage();

// Whether standard output is a terminal, a pipe, or a file that only its owner can read.
bool MayPrintTokenAsResult();

// It follows from the run's path, so a tunnel and a scraper outlast a restart.
int UsualPort(const RunDir& run);

// Lines that tell someone on another machine how to reach `port` on `host`.
std::string TunnelHint(const std::string& host, int port);

// The same for a Slurm job, whose dashboard must first be started on `login_host`.
std::string LoginNodeHint(const RunDir& run, const std::string& login_host);

}  // namespace drover::dashboard

namespace drover {
using dashboard::LoginNodeHint;  // Transitional.
using dashboard::MayPrintTokenAsMessage;
using dashboard::MayPrintTokenAsResult;
using dashboard::StorePageToken;
using dashboard::TunnelHint;
using dashboard::WithPageToken;
}  // namespace drover
