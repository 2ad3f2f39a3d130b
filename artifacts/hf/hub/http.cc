#include "artifacts/hf/hub/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/clock.h"
#include "common/console.h"
#include "common/host.h"

namespace drover::hub {
namespace {

constexpr int64_t kConnectSeconds = 10;
constexpr int64_t kSilenceSeconds = 60;
constexpr int kMaxRetries = 5;
constexpr int64_t kMaxWaitSeconds = 310;  // The hub counts requests in windows of five minutes.

// Whether a reply's `status` means that the same request may succeed later.
bool IsBusy(int status) { return status == 408 || status == 429 || status >= 500; }

using Receiver = std::function<bool(std::string_view)>;

size_t Deliver(char* data, size_t /*one*/, size_t bytes, void* receiver) {
  return (*static_cast<const Receiver*>(receiver))({data, bytes}) ? bytes : CURL_WRITEFUNC_ERROR;
}

// One HTTP request on its own libcurl handle. libcurl copies string options, so temporaries may be
// passed to Set.
class Transfer {
 public:
  explicit Transfer(const HttpRequest& request) {
    Set(CURLOPT_URL, request.url.c_str());
    Set(CURLOPT_USERAGENT, "drover");
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_FOLLOWLOCATION, 1L);
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_ERRORBUFFER, error_.data());
    if (!request.token.empty()) {
      Set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      Set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
    }

    int64_t silence = 0;
    if (!absl::SimpleAtoi(GetEnv("HF_HUB_DOWNLOAD_TIMEOUT"), &silence) || silence < 1) {
      silence = kSilenceSeconds;
    }
    Set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    Set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    Set(CURLOPT_LOW_SPEED_TIME, silence);

    // libcurl reads none of these variables itself. If several are set, the last in the list wins.
    for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
      if (const std::string file = GetEnv(name); !file.empty()) Set(CURLOPT_CAINFO, file.c_str());
    }
    if (const std::string folder = GetEnv("SSL_CERT_DIR"); !folder.empty()) {
      Set(CURLOPT_CAPATH, folder.c_str());
    }
  }

  template <typename T>
  void Set(CURLoption option, T value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  // Makes the request, and repeats it a few times while the server says that it is busy.
  absl::Status Perform() {
    for (int retries = 0;; ++retries) {
      RETURN_IF_ERROR(PerformOnce());
      if (!IsBusy(status()) || retries == kMaxRetries) return absl::OkStatus();
      const auto seconds = static_cast<double>(
          std::clamp<int64_t>(RequestedWait().value_or(1 << retries), 0, kMaxWaitSeconds));
      Say("the hub answers with status %d; trying again in %s", status(), HumanSeconds(seconds));
      SleepFor(seconds);
    }
  }

  int status() const {
    int64_t status = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
  }

 private:
  absl::Status PerformOnce() {
    const CURLcode code = curl_easy_perform(handle_.get());
    if (code == CURLE_OK) return absl::OkStatus();
    const bool certificate =
        code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    return absl::UnavailableError(
        absl::StrCat(WithoutCredentials(error_[0] != 0 ? error_.data() : curl_easy_strerror(code)),
                     certificate ? "; SSL_CERT_FILE names the certificates to trust" : ""));
  }

  // Returns a header of the last reply, or "" if it has none of that name.
  std::string_view Header(const char* name) const {
    curl_header* header = nullptr;
    const CURLHcode code = curl_easy_header(handle_.get(), name, 0, CURLH_HEADER, -1, &header);
    return code == CURLHE_OK ? header->value : "";
  }

  // Returns the seconds that the last reply asks the client to wait, if it names any.
  std::optional<int64_t> RequestedWait() const {
    curl_off_t seconds = 0;
    if (!Header("Retry-After").empty()) {
      curl_easy_getinfo(handle_.get(), CURLINFO_RETRY_AFTER, &seconds);
      return seconds;
    }
    // In `RateLimit: "resolvers";r=0;t=55`, t is the time until more requests are allowed.
    for (std::string_view part : absl::StrSplit(Header("RateLimit"), absl::ByAnyChar("; "))) {
      if (status() == 429 && absl::ConsumePrefix(&part, "t=") && absl::SimpleAtoi(part, &seconds)) {
        return seconds;
      }
    }
    return std::nullopt;
  }

  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), &curl_easy_cleanup};
};

}  // namespace

// This searches the text instead of parsing the URL, because a malformed URL's password must be
// hidden too.
std::string WithoutCredentials(std::string_view text) {
  const size_t end = text.rfind('@');
  if (end == std::string_view::npos) return std::string(text);
  const size_t scheme = text.find("://");
  return absl::StrCat(text.substr(0, scheme < end ? scheme + 3 : 0), "***", text.substr(end));
}

absl::StatusOr<HttpReply> HttpHead(const HttpRequest& request) {
  HttpReply reply;
  const Receiver receive = [&](std::string_view line) {
    if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      reply.headers[absl::AsciiStrToLower(line.substr(0, colon))] =
          absl::StripAsciiWhitespace(line.substr(colon + 1));
    }
    return true;
  };
  Transfer transfer(request);
  transfer.Set(CURLOPT_NOBODY, 1L);
  transfer.Set(CURLOPT_HEADERFUNCTION, &Deliver);
  transfer.Set(CURLOPT_HEADERDATA, &receive);
  RETURN_IF_ERROR(transfer.Perform());
  reply.status = transfer.status();
  return reply;
}

absl::StatusOr<int> HttpGet(const HttpRequest& request, int64_t first, const HttpSink& sink) {
  Transfer transfer(request);
  absl::Status taken;
  const Receiver receive = [&](std::string_view bytes) {
    taken = sink(transfer.status(), bytes);
    return taken.ok();
  };
  if (first > 0) transfer.Set(CURLOPT_RANGE, absl::StrCat(first, "-").c_str());
  transfer.Set(CURLOPT_WRITEFUNCTION, &Deliver);
  transfer.Set(CURLOPT_WRITEDATA, &receive);
  const absl::Status performed = transfer.Perform();
  RETURN_IF_ERROR(taken);
  RETURN_IF_ERROR(performed);
  return transfer.status();
}

}  // namespace drover::hub
