#include "trainer/link.h"

#include <grpcpp/grpcpp.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>

#include "absl/strings/match.h"
#include "common/host.h"
#include "common/stopwatch.h"
#include "coordinator/protocol.grpc.pb.h"

namespace drover {
namespace {

constexpr auto kReportInterval = std::chrono::milliseconds(200);
constexpr auto kCallDeadline = std::chrono::seconds(10);
constexpr size_t kEventsPerReport = 256;  // Keeps a report far below gRPC's 4 MB limit.

std::shared_ptr<grpc::Channel> Connect(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // Or http_proxy applies, even to loopback.
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  return grpc::CreateCustomChannel("ipv4:" + address, grpc::InsecureChannelCredentials(),
                                   arguments);
}

class GrpcLink final : public Link {
 public:
  GrpcLink(const AttemptRecord& attempt, int rank) : stub_(Connect(attempt.address())) {
    caller_.set_token(attempt.token());
    caller_.set_rank(rank);
  }

  absl::Status Join() {
    JoinRequest request;
    request.set_host(HostName());
    request.set_pid(::getpid());
    ASSIGN_OR_RETURN(briefing_, Call(&Coordinator::Stub::Join, request));
    reporter_ = std::jthread([this](const std::stop_token& stop) { KeepReporting(stop); });
    return absl::OkStatus();
  }

  const JoinReply& briefing() const override { return briefing_; }

  absl::StatusOr<Assignment> GetAssignment(int64_t step) override {
    AssignmentRequest request;
    request.set_step(step);
    return Call(&Coordinator::Stub::GetAssignment, request);
  }

  void Send(Event event) override {
    const std::scoped_lock lock(mutex_);
    // Steps can wait for the next heartbeat; a shard or a failure should not.
    urgent_ |= !event.has_step();
    outbox_.push_back(std::move(event));
    if (urgent_) wake_.notify_one();
  }

  void SetActivity(int64_t step, std::string activity) override {
    const std::scoped_lock lock(mutex_);
    step_ = step;
    activity_ = std::move(activity);
  }

  Orders orders() const override {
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
    for (const Stopwatch waited;; std::this_thread::sleep_for(kReportInterval)) {
      grpc::ClientContext context;
      context.set_deadline(std::chrono::system_clock::now() + kCallDeadline);
      Reply reply;
      const grpc::Status status = (stub_.*method)(&context, request, &reply);
      if (status.ok()) return reply;
      const bool transient = status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED ||
                             (status.error_code() == grpc::StatusCode::UNAVAILABLE &&
                              !absl::StrContains(status.error_message(), "Connection refused"));
      if (!transient || waited.seconds() > briefing_.job().timeouts().silence_seconds()) {
        return Failure("rank %d lost the coordinator: %s", caller_.rank(), status.error_message());
      }
    }
  }

  void KeepReporting(const std::stop_token& stop) {
    int64_t delivered = 0;
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested() || !outbox_.empty()) {
      ReportRequest request;
      request.set_events_before(delivered);
      request.set_step(step_);
      request.set_activity(activity_);
      request.set_waiting_for_peers(activity_ == kWaitingForPeers);
      for (size_t i = 0; i < kEventsPerReport && !outbox_.empty(); ++i, ++delivered) {
        *request.add_events() = std::move(outbox_.front());
        outbox_.pop_front();
      }
      urgent_ = !outbox_.empty();

      lock.unlock();
      const absl::StatusOr<Orders> orders = Call(&Coordinator::Stub::Report, std::move(request));
      if (!orders.ok()) std::_Exit(PrintAndGetExitCode(orders.status()));
      lock.lock();
      orders_ = *orders;
      wake_.wait_for(lock, stop, kReportInterval, [this] { return urgent_; });
    }
  }

  Coordinator::Stub stub_;
  Caller caller_;
  JoinReply briefing_;

  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Event> outbox_;
  bool urgent_ = false;
  int64_t step_ = 0;
  std::string activity_ = "starting";
  Orders orders_;

  std::jthread reporter_;  // Last, so that it ends before the rest is destroyed.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Link>> Link::Join(const AttemptRecord& attempt, int rank) {
  auto link = std::make_unique<GrpcLink>(attempt, rank);
  RETURN_IF_ERROR(link->Join());
  return link;
}

}  // namespace drover
