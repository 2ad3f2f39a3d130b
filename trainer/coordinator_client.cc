#include "trainer/coordinator_client.h"

#include <grpcpp/grpcpp.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>

#include "absl/strings/match.h"
#include "common/clock.h"
#include "common/host.h"
#include "common/tls.h"
#include "coordinator/rpc/protocol.grpc.pb.h"
#include "trainer/activity_clock.h"

namespace drover {
namespace {

constexpr auto kReportInterval = std::chrono::milliseconds(200);
constexpr auto kLongestReportInterval = std::chrono::milliseconds(1000);
constexpr double kCallSeconds = 10;

// These keep a report far below the 4 MB that the coordinator takes from anyone.
constexpr size_t kReportBytes = 1 << 18;
constexpr size_t kLongestMessage = 1 << 16;

std::shared_ptr<grpc::Channel> Connect(const AttemptRecord& attempt) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // Or http_proxy applies, even to loopback.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // A connection for each Link.
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetMaxReceiveMessageSize(-1);  // The job's own limits bound a reply.
  const bool tls = !attempt.certificate().empty();
  if (tls) arguments.SetSslTargetNameOverride(kCertificateName);
  return grpc::CreateCustomChannel(
      "dns:///" + attempt.address(),
      tls ? grpc::SslCredentials({.pem_root_certs = attempt.certificate()})
          : grpc::InsecureChannelCredentials(),
      arguments);
}

class GrpcCoordinatorClient final : public CoordinatorClient {
 public:
  GrpcCoordinatorClient(const AttemptRecord& attempt, int rank) : stub_(Connect(attempt)) {
    caller_.set_token(attempt.token());
    caller_.set_rank(rank);
  }

  absl::Status Join() {
    JoinRequest request;
    request.set_host(HostName());
    request.set_pid(::getpid());
    ASSIGN_OR_RETURN(join_reply_, Call(&Coordinator::Stub::Join, request));
    first_fetched_ = join_reply_.resume_step() + 1;
    fetched_ = join_reply_.first();
    reporter_ = std::jthread([this](const std::stop_token& stop) { KeepReporting(stop); });
    return absl::OkStatus();
  }

  int rank() const override { return caller_.rank(); }
  const JoinReply& join_reply() const override { return join_reply_; }

  absl::StatusOr<Assignment> GetAssignment(int64_t step) override {
    const std::scoped_lock lock(fetching_);
    if (step < first_fetched_ || step >= first_fetched_ + fetched_.steps_size()) {
      AssignmentRequest request;
      request.set_step(step);
      ASSIGN_OR_RETURN(fetched_, Call(&Coordinator::Stub::GetAssignments, request));
      first_fetched_ = step;
    }
    return fetched_.steps(static_cast<int>(step - first_fetched_));
  }

  void Send(Event event) override {
    const std::scoped_lock lock(mutex_);
    // Steps can wait for the next heartbeat; a shard or a failure should not.
    urgent_ |= !event.has_step();
    outbox_.push_back(std::move(event));
    if (urgent_) wake_.notify_one();
  }

  void SetActivity(int64_t step, TimeCategory use, std::string activity) override {
    const std::scoped_lock lock(mutex_);
    clock_.Switch(step, use, std::move(activity));
  }

  void SetWriting(int64_t step) override {
    const std::scoped_lock lock(mutex_);
    clock_.SetWriting(step);
  }

  void AddComputeTotals(int64_t tokens) override {
    const std::scoped_lock lock(mutex_);
    clock_.AddComputeTotals(tokens);
  }

  void AddGauge(Gauge gauge) override {
    const std::scoped_lock lock(mutex_);
    gauges_.push_back(std::move(gauge));
  }

  Heartbeat heartbeat() override {
    const std::scoped_lock lock(mutex_);
    return clock_.Read();
  }

  ControlRequests orders() const override {
    const std::scoped_lock lock(mutex_);
    return orders_;
  }

 private:
  // Repeats the call until it is answered, or the coordinator has been silent for too long. The
  // coordinator listens before any worker starts, so a refused connection means that it has gone.
  template <typename Request, typename Reply>
  absl::StatusOr<Reply> Call(grpc::Status (Coordinator::Stub::*method)(grpc::ClientContext*,
                                                                       const Request&, Reply*),
                             Request request) {
    *request.mutable_caller() = caller_;
    const double patience = join_reply_.job().timeouts().silence_seconds();
    const double call_seconds = std::min(kCallSeconds, patience / 2);
    double waited = 0;
    for (Stopwatch lap;; std::this_thread::sleep_for(kReportInterval)) {
      grpc::ClientContext context;
      context.set_deadline(std::chrono::system_clock::now() +
                           std::chrono::milliseconds(static_cast<int64_t>(1e3 * call_seconds)));
      Reply reply;
      const grpc::Status status = (stub_.*method)(&context, request, &reply);
      if (status.ok()) return reply;
      const bool transient = status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED ||
                             (status.error_code() == grpc::StatusCode::UNAVAILABLE &&
                              !absl::StrContains(status.error_message(), "Connection refused"));
      waited += std::min(lap.Lap(), call_seconds);  // Any more, and we were suspended ourselves.
      if (!transient || waited > patience) {
        return Failure("rank %d lost the coordinator: %s", caller_.rank(), status.error_message());
      }
    }
  }

  // Rank 0 carries the orders, and so always reports often. The others of a large job take turns,
  // a millisecond apart.
  std::chrono::system_clock::duration UntilNextReport() const {
    using std::chrono::milliseconds;
    const milliseconds round =
        std::min(milliseconds(join_reply_.workers()), kLongestReportInterval);
    if (caller_.rank() == 0 || round <= kReportInterval) return kReportInterval;
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return round - ((now + milliseconds(caller_.rank())) % round);
  }

  void KeepReporting(const std::stop_token& stop) {
    int64_t delivered = 0;
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested() || !outbox_.empty()) {
      ReportRequest request;
      request.set_events_before(delivered);
      *request.mutable_heartbeat() = clock_.Read();
      const std::vector<Gauge> gauges = gauges_;
      for (size_t bytes = 0; bytes < kReportBytes && !outbox_.empty(); ++delivered) {
        bytes += outbox_.front().ByteSizeLong();
        *request.add_events() = std::move(outbox_.front());
        outbox_.pop_front();
      }
      urgent_ = !outbox_.empty();

      lock.unlock();
      for (const Gauge& gauge : gauges) gauge(*request.mutable_heartbeat());
      const absl::StatusOr<ControlRequests> orders =
          Call(&Coordinator::Stub::Report, std::move(request));
      if (!orders.ok()) std::_Exit(PrintAndGetExitCode(orders.status()));
      lock.lock();
      orders_ = *orders;
      wake_.wait_for(lock, stop, UntilNextReport(), [this] { return urgent_; });
    }
  }

  Coordinator::Stub stub_;
  Caller caller_;
  JoinReply join_reply_;

  std::mutex fetching_;  // Guards the next two, and is held during a call.
  int64_t first_fetched_ = 0;
  Assignments fetched_;

  mutable std::mutex mutex_;  // Guards the rest, and is never held during a call.
  std::condition_variable_any wake_;
  std::deque<Event> outbox_;
  bool urgent_ = false;
  ActivityClock clock_;
  std::vector<Gauge> gauges_;
  ControlRequests orders_;

  std::jthread reporter_;  // Last, so that it ends before the rest is destroyed.
};

}  // namespace

void CoordinatorClient::Note(std::string text) {
  Event event;
  text.resize(std::min(text.size(), kLongestMessage));
  event.set_note(std::move(text));
  Send(std::move(event));
}

void CoordinatorClient::NoteOnce(std::string text) {
  if (rank() == 0) Note(std::move(text));
}

void CoordinatorClient::SetWaitingForPeers(int64_t step) {
  SetActivity(step, USE_PEERS, "waiting for the other ranks");
}

void CoordinatorClient::SendFailure(const absl::Status& status, Range suspect_steps) {
  Event event;
  WorkerFailure& failure = *event.mutable_failure();
  failure.set_code(status.raw_code());
  failure.set_message(status.message().substr(0, kLongestMessage));
  failure.set_first_suspect_step(suspect_steps.begin);
  failure.set_last_suspect_step(suspect_steps.end - 1);
  Send(std::move(event));
}

absl::StatusOr<std::unique_ptr<CoordinatorClient>> CoordinatorClient::Join(
    const AttemptRecord& attempt, int rank) {
  auto link = std::make_unique<GrpcCoordinatorClient>(attempt, rank);
  RETURN_IF_ERROR(link->Join());
  return link;
}

}  // namespace drover
