// Tests how the coordinator's gRPC and HTTP servers handle connections, with real loopback sockets.
#include <arpa/inet.h>
#include <grpcpp/grpcpp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <memory>
#include <string>

#include "artifacts/hf/hub/http.h"
#include "common/tls.h"
#include "coordinator/dashboard/http_server.h"
#include "coordinator/rpc/listener.h"
#include "coordinator/rpc/protocol.grpc.pb.h"
#include "coordinator/rpc/service.h"
#include "tests/support.h"
#include "trainer/coordinator_client.h"

namespace drover {
namespace {

// A client that connects and never sends anything.
class IdleClient {
 public:
  explicit IdleClient(int port) : socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in server{.sin_family = AF_INET,
                             .sin_port = htons(static_cast<uint16_t>(port)),
                             .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK)}};
    CHECK_EQ(::connect(socket_, reinterpret_cast<const sockaddr*>(&server), sizeof(server)), 0);
  }
  IdleClient(const IdleClient&) = delete;
  IdleClient& operator=(const IdleClient&) = delete;
  ~IdleClient() { ::close(socket_); }

  // Waits for the server to close the connection. Returns false if that takes over 30 seconds.
  bool WaitUntilClosed() const {
    const timeval timeout{.tv_sec = 30};
    ::setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    std::array<char, 256> greeting{};
    ssize_t count = 1;
    while (count > 0) count = ::recv(socket_, greeting.data(), greeting.size(), 0);
    return count == 0;
  }

 private:
  int socket_;
};

TEST(ListenerTest, ClosesAConnectionThatShowsNoTokenInTime) {
  const auto listener = OrDie(Listener::Open("127.0.0.1", 0, {.connections = 9, .seconds = 0.01}));
  listener->Start([](int socket, const std::string& /*peer*/) { ::close(socket); });
  EXPECT_TRUE(IdleClient(listener->port()).WaitUntilClosed());
}

class ConnectionsTest : public testing::Test {
 protected:
  void Start(bool local) {
    JoinReply join_reply;
    *join_reply.mutable_job() = job_;
    service_ = OrDie(Service::Start(join_reply, Assigner(job_, train_, heldout_, 1), 1, local));
    port_ = std::stoi(service_->address().substr(service_->address().rfind(':') + 1));
    record_.set_address(absl::StrCat("127.0.0.1:", port_));
    record_.set_token(service_->token());
    record_.set_certificate(service_->certificate());
  }

  // Opens a TLS channel that trusts `certificate`, or a plaintext channel if that is empty.
  std::shared_ptr<grpc::Channel> Connect(const std::string& certificate) const {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetSslTargetNameOverride(kCertificateName);
    return grpc::CreateCustomChannel("ipv4:" + record_.address(),
                                     certificate.empty()
                                         ? grpc::InsecureChannelCredentials()
                                         : grpc::SslCredentials({.pem_root_certs = certificate}),
                                     arguments);
  }

  bool Report(const std::shared_ptr<grpc::Channel>& channel) const {
    ReportRequest request;
    request.mutable_caller()->set_token(record_.token());
    grpc::ClientContext context;
    ControlRequests requests;
    return Coordinator::Stub(channel).Report(&context, request, &requests).ok();
  }

  // The training data is a mix of two data sets.
  ConnectionsTest() {
    for (int source = 0; source < 2; ++source) {
      for (int i = 0; i < 16; ++i) {
        ShardInfo& shard = *train_.add_shards();
        shard.set_documents(1);
        shard.set_tokens(1'000'000);
      }
      MixComponent& ingredient = *train_.add_mix();
      ingredient.set_shards(16);
      ingredient.set_weight(0.5);
    }
  }

  Job job_ = JobFrom("phases: [{steps: 5, length: 8, global_batch: 4}]");
  SplitInfo train_;
  const SplitInfo heldout_;
  std::unique_ptr<Service> service_;
  int port_ = 0;
  AttemptRecord record_;
};

TEST_F(ConnectionsTest, AcrossNodesOnlyTlsWithTheAttemptsCertificateGetsThrough) {
  Start(/*local=*/false);
  EXPECT_EQ(OrDie(CoordinatorClient::Join(record_, 0))->join_reply().workers(), 1);
  EXPECT_FALSE(Report(Connect("")));
  EXPECT_FALSE(Report(Connect(OrDie(NewTlsIdentity()).certificate)));
  EXPECT_TRUE(Report(Connect(record_.certificate())));
}

TEST_F(ConnectionsTest, IdleClientsAreEvictedAndAWorkerKeepsItsConnection) {
  for (const bool local : {true, false}) {
    Start(local);
    const std::shared_ptr<grpc::Channel> worker = Connect(record_.certificate());
    ASSERT_TRUE(Report(worker));
    std::deque<IdleClient> idle;
    for (int i = 0; i < 150; ++i) idle.emplace_back(port_);
    EXPECT_TRUE(idle[10].WaitUntilClosed());
    EXPECT_EQ(OrDie(CoordinatorClient::Join(record_, 0))->join_reply().workers(), 1);
    EXPECT_EQ(worker->GetState(/*try_to_connect=*/false), GRPC_CHANNEL_READY);
  }
}

TEST_F(ConnectionsTest, AnAssignmentMayBeLargerThanFourMegabytes) {
  job_.mutable_phases(0)->set_global_batch(200'000);
  Start(/*local=*/true);
  const Assignment assignment = OrDie(OrDie(CoordinatorClient::Join(record_, 0))->GetAssignment(1));
  EXPECT_GT(assignment.ByteSizeLong(), size_t{4} << 20);
  int64_t examples = 0;
  for (const WindowRange& range : assignment.train()) examples += range.end() - range.begin();
  EXPECT_EQ(examples, 200'000);
}

TEST_F(ConnectionsTest, AJobMayBeLargerThanFourMegabytes) {
  for (int i = 0; i < 10'000; ++i) job_.mutable_model()->add_labels(std::string(500, 'x'));
  Start(/*local=*/true);
  EXPECT_EQ(OrDie(CoordinatorClient::Join(record_, 0))->join_reply().job().model().labels_size(),
            10'000);
}

TEST_F(ConnectionsTest, EventsOfMoreThanFourMegabytesInAllArrive) {
  Start(/*local=*/true);
  {
    const auto client = OrDie(CoordinatorClient::Join(record_, 0));
    Event event;
    event.mutable_step()->mutable_trust_ratios()->Resize(10'000, 1);
    for (int i = 0; i < 200; ++i) client->Send(event);
  }
  EXPECT_EQ(service_->TakeEvents(0).size(), 200U);
}

class EchoPath final : public dashboard::HttpHandler {
  bool IsAuthorised(const dashboard::HttpRequest& /*request*/) const override { return true; }
  dashboard::HttpResponse Serve(const dashboard::HttpRequest& request) override {
    return {.body = request.path};
  }
};

// The request comes from the Hugging Face Hub's HTTP client. That client and this server are linked
// into one program, so the test also catches a clash between the names of their types.
TEST(HttpServerTest, ServesARequestWhileManyIdleClientsAreConnected) {
  const auto server = OrDie(dashboard::HttpServer::Start(
      "127.0.0.1", 0, dashboard::Priority::kNormal, std::make_shared<EchoPath>()));
  std::deque<IdleClient> idle;
  for (int i = 0; i < 100; ++i) idle.emplace_back(server->port());
  std::string body;
  const hub::HttpRequest request{.url = absl::StrCat("http://127.0.0.1:", server->port(), "/path")};
  const auto keep = [&](int /*status*/, std::string_view bytes) {
    body += bytes;
    return absl::OkStatus();
  };
  EXPECT_EQ(OrDie(hub::HttpGet(request, 0, keep)), 200);
  EXPECT_EQ(body, "/path");
}

}  // namespace
}  // namespace drover
