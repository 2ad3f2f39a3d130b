#include "artifacts/hf/hub/http.h"

#include <curl/curl.h>

#include <array>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/host.h"

namespace drover::hub {
namespace {

constexpr int64_t kConnectSeconds = 10;
constexpr int64_t kSilenceSeconds = 60;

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

  absl::Status Perform() {
    const CURLcode code = curl_easy_perform(handle_.get());
    if (code == CURLE_OK) return absl::OkStatus();
    const bool certificate =
        code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    return absl::UnavailableError(
        absl::StrCat(WithoutCredentials(error_[0] != 0 ? error_.data() : curl_easy_strerror(code)),
                     certificate ? "; SSL_CERT_FILE names the certificates to trust" : ""));
  }

  int status() const {
    int64_t status = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
  }

 private:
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
