// The dashboard's access tokens, and the hints that tell a user how to reach it.
//
// There are two tokens. The page token belongs to one server, is part of the URL that a browser
// opens, and is valid until that server exits. The script token is the file RUN/token, which each
// new server replaces and which all of the run's servers accept.
#pragma once

#include <optional>
#include <string>

#include "common/run_dir.h"

namespace drover::dashboard {

// Returns the script token, or nullopt if RUN/token is missing, empty or owned by another user.
std::optional<std::string> ReadToken(const RunDir& run);

// Writes a new script token. Does nothing if the run is another user's or cannot be written.
void ReplaceToken(const RunDir& run);

// Stores the page token of the coordinator's own server, where WithPageToken finds it. Does nothing
// if the run is another user's or cannot be written.
void StorePageToken(const RunDir& run, const std::string& token);

// Returns the coordinator's dashboard `url` with the stored page token appended, or "" if this user
// cannot read that token.
std::string WithPageToken(const RunDir& run, const std::string& url);

// Returns whether a token may be printed to standard error, which is so only for a terminal.
// Anything else may be a log that other users can read.
bool MayPrintTokenAsMessage();

// Returns whether a token may be printed to standard output, which is so for a terminal, a pipe, or
// a file that only its owner can read.
bool MayPrintTokenAsResult();

// Returns the dashboard's default port. The port is a hash of the run's path, so an SSH tunnel or a
// Prometheus target stays valid across restarts.
int DefaultPort(const RunDir& run);

// Returns the ssh command that forwards `port` on `host` to the user's own machine.
std::string TunnelHint(const std::string& host, int port);

// Returns the commands for viewing a Slurm job's dashboard: one that serves it on `login_host`, and
// the ssh tunnel to it. An empty `login_host` means this host.
std::string LoginNodeHint(const RunDir& run, const std::string& login_host);

}  // namespace drover::dashboard
