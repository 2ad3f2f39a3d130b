#include "coordinator/dashboard/access.h"

#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/ascii.h"
#include "cluster/launch/batch_script.h"
#include "common/host.h"

namespace drover {

std::optional<std::string> ReadToken(const RunDir& run) {
  std::string token = ReadFile(run.token()).value_or("");
  absl::StripAsciiWhitespace(&token);
  if (token.empty()) return std::nullopt;
  return token;
}

std::string EnsureToken(const RunDir& run) {
  std::string fresh = RandomToken();
  struct stat folder{};
  const bool is_ours = ::stat(run.root().c_str(), &folder) == 0 && folder.st_uid == ::geteuid();
  if (!is_ours) return fresh;
  if (!Exists(run.token())) {
    CreateFileExclusively(run.token(), fresh, /*owner_only=*/true).IgnoreError();
  }
  return ReadToken(run).value_or(fresh);
}

int UsualPort(const RunDir& run) {
  // Below the ports that the kernel hands out by itself.
  return 20000 +
         (std::stoi(ChecksumOf(Absolute(run.root()).string()).substr(0, 6), nullptr, 16) % 10000);
}

std::string TunnelHint(const std::string& host, int port) {
  const std::string user = Variable("USER");
  return absl::StrFormat("  ssh -N -L %d:127.0.0.1:%d %s    # on your own machine", port, port,
                         ShellQuote(user.empty() ? host : user + "@" + host));
}

std::string LoginNodeHint(const RunDir& run, const std::string& login_host) {
  return absl::StrFormat("dashboard:\n  drover dashboard %s    # on the login node\n%s",
                         ShellQuote(Absolute(run.root())),
                         TunnelHint(login_host.empty() ? HostName() : login_host, UsualPort(run)));
}

}  // namespace drover
