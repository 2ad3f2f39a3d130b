// Tests how the Assigner splits steps among ranks, and the gRPC service that hands the shares out.
#include <grpcpp/grpcpp.h>

#include <set>
#include <thread>

#include "coordinator/rpc/protocol.grpc.pb.h"
#include "coordinator/rpc/service.h"
#include "tests/support.h"
#include "trainer/coordinator_client.h"

namespace drover {
namespace {

SplitInfo ShardsOf(const std::vector<int64_t>& tokens) {
  SplitInfo split;
  for (const int64_t count : tokens) {
    split.add_shards()->set_tokens(count);
    split.mutable_shards()->rbegin()->set_documents(1);
  }
  return split;
}

// Returns the examples that all `workers` are assigned in steps 1 to `last`, by step and then rank.
std::vector<ExampleId> Assigned(const Job& job, const SplitInfo& train, int workers, int64_t last) {
  const SplitInfo no_heldout;
  Assigner assigner(job, train, no_heldout, workers);
  std::vector<ExampleId> examples;
  for (int64_t step = 1; step <= last; ++step) {
    for (int rank = 0; rank < workers; ++rank) {
      const Assignment assignment = assigner.Assign(step, rank);
      for (const WindowRange& range : assignment.train()) {
        ListExamples(train, ExampleSpec::ForTraining(job, job.phases(0)), range, examples);
      }
    }
  }
  return examples;
}

TEST(AssignerTest, AnyWorkersReadEachExampleOnceAnEpochFromUnevenShards) {
  // A sequence of length 8 holds 6 tokens of text, so each shard has about a sixth as many examples
  // as tokens. The two phases have the same length, and so continue one example order.
  const Job job = JobFrom(R"(
phases: [{steps: 100, length: 8, global_batch: 7}, {steps: 700, length: 8, global_batch: 3}])");
  const std::pair<std::vector<int64_t>, size_t> cases[] = {
      {{1}, 1}, {{1, 5999, 6}, 1003}, {std::vector<int64_t>(50, 60), 550}};
  for (const auto& [tokens, epoch] : cases) {
    const std::vector<ExampleId> examples = Assigned(job, ShardsOf(tokens), 1, 800);
    ASSERT_EQ(examples.size(), 2800U);
    EXPECT_EQ(std::set(examples.begin(), examples.end()).size(), examples.size());
    for (size_t i = 0; i < examples.size(); ++i) {
      ASSERT_EQ(examples[i].epoch, static_cast<int64_t>(i / epoch));
      ASSERT_LE(examples[i].window, tokens[examples[i].shard] / 6);
    }
    for (const int workers : {2, 3, 10}) {
      EXPECT_EQ(Assigned(job, ShardsOf(tokens), workers, 800), examples);
    }
  }
}

TEST(AssignerTest, AStepMixesShardsButReadsFewOfAHundredThousand) {
  const Job job = JobFrom("phases: [{steps: 9, length: 512, global_batch: 4096}]");
  std::set<int> shards;
  for (const ExampleId& id :
       Assigned(job, ShardsOf(std::vector<int64_t>(100'000, 500'000)), 4, 1)) {
    shards.insert(id.shard);
  }
  EXPECT_EQ(shards.size(), 16U);
  EXPECT_GT(*shards.rbegin() - *shards.begin(), 10'000);
}

TEST(AssignerTest, EvaluatesAndSavesOnScheduleAndAtPhaseEnds) {
  const Job job = JobFrom(R"(
phases: [{steps: 3, length: 8, global_batch: 1}, {steps: 4, length: 16, global_batch: 1}]
evaluation: {every_steps: 2}
checkpoint: {every_steps: 5})");
  const SplitInfo shards = ShardsOf({100});
  Assigner assigner(job, shards, shards, 1);
  std::vector<int> evaluated;
  std::vector<int> saved;
  for (int step = 1; step <= 7; ++step) {
    if (assigner.Assign(step, 0).evaluate()) evaluated.push_back(step);
    if (assigner.Assign(step, 0).save()) saved.push_back(step);
  }
  EXPECT_THAT(evaluated, testing::ElementsAre(2, 3, 4, 6, 7));
  EXPECT_THAT(saved, testing::ElementsAre(3, 5, 7));
}

TEST(AssignerTest, LeavesOutSkippedExamplesAndNoOthers) {
  const std::string phases = "phases: [{steps: 9, length: 8, global_batch: 7}]\n";
  const SplitInfo shards = ShardsOf({300, 400});
  std::vector<ExampleId> expected = Assigned(JobFrom(phases), shards, 1, 9);
  expected.erase(expected.begin() + 30, expected.begin() + 32);
  expected.erase(expected.begin() + 10, expected.begin() + 22);
  const Job job = JobFrom(phases + R"(data: {skipped: [{length: 8, begin: 30, end: 32},
    {length: 8, begin: 15, end: 22}, {length: 8, begin: 10, end: 17}, {length: 9, end: 5}]})");
  for (const int workers : {1, 3}) EXPECT_EQ(Assigned(job, shards, workers, 7), expected);
}

// Returns how many examples each rank is assigned in `step`.
std::vector<int64_t> Sizes(Assigner& assigner, int64_t step, int workers) {
  std::vector<int64_t> sizes(workers);
  for (int rank = 0; rank < workers; ++rank) {
    const Assignment assignment = assigner.Assign(step, rank);
    for (const WindowRange& range : assignment.train()) sizes[rank] += range.end() - range.begin();
  }
  return sizes;
}

TEST(AssignerTest, RebalancesWholeMicroBatchesAndNeverAStepThatWasAskedFor) {
  const Job job = JobFrom(
      "{reproducible: true, micro_batch: 4, phases: [{steps: 9, length: 8, global_batch: 30}]}");
  const SplitInfo shards = ShardsOf({1000});
  Assigner assigner(job, shards, shards, 2);
  assigner.Assign(3, 0);
  EXPECT_EQ(assigner.Rebalance({1, 3}), 4);
  EXPECT_THAT(Sizes(assigner, 3, 2), testing::ElementsAre(16, 14));
  EXPECT_THAT(Sizes(assigner, 4, 2), testing::ElementsAre(8, 22));
  EXPECT_EQ(assigner.Rebalance({1, 1000}), 5);
  EXPECT_THAT(Sizes(assigner, 5, 2), testing::ElementsAre(4, 26));
  EXPECT_THAT(Sizes(assigner, 4, 2), testing::ElementsAre(8, 22));
}

// Runs a real gRPC server for two workers on loopback.
class ServiceTest : public testing::Test {
 protected:
  ServiceTest() {
    JoinReply join_reply;
    *join_reply.mutable_job() = job_;
    service_ =
        OrDie(Service::Start(join_reply, Assigner(job_, shards_, shards_, 2), 2, /*local=*/true));
    record_.set_address(service_->address());
    record_.set_token(service_->token());
  }

  const Job job_ = JobFrom("phases: [{steps: 5, length: 8, global_batch: 4}]");
  const SplitInfo shards_ = ShardsOf({100, 200});
  std::unique_ptr<Service> service_;
  AttemptRecord record_;
};

TEST_F(ServiceTest, ARepeatedRequestGetsTheSameAssignment) {
  const auto client = OrDie(CoordinatorClient::Join(record_, 1));
  const std::string expected = Assigner(job_, shards_, shards_, 2).Assign(3, 1).SerializeAsString();
  EXPECT_EQ(OrDie(client->GetAssignment(3)).SerializeAsString(), expected);
  EXPECT_EQ(OrDie(client->GetAssignment(3)).SerializeAsString(), expected);
  EXPECT_THAT(client->GetAssignment(6).status().message(), testing::HasSubstr("no such step"));
}

TEST_F(ServiceTest, AWorkerOfALargeJobGetsEachStepsOwnAssignmentInAnyOrder) {
  const Job job = JobFrom("phases: [{steps: 40, length: 8, global_batch: 2000}]");
  JoinReply join_reply;
  *join_reply.mutable_job() = job;
  Assigner assigner(job, shards_, shards_, 1000);
  const auto service = OrDie(Service::Start(join_reply, assigner, 1000, /*local=*/true));
  record_.set_address(service->address());
  record_.set_token(service->token());
  const auto client = OrDie(CoordinatorClient::Join(record_, 77));
  for (const int step : {1, 2, 3, 5, 4, 18, 20, 19, 2, 39, 40}) {
    EXPECT_EQ(OrDie(client->GetAssignment(step)).SerializeAsString(),
              assigner.Assign(step, 77).SerializeAsString());
  }
  EXPECT_FALSE(client->GetAssignment(41).ok());
}

TEST_F(ServiceTest, RejectsAWorkerOfAnotherAttemptOrRank) {
  EXPECT_THAT(CoordinatorClient::Join(record_, 2).status().message(),
              testing::HasSubstr("no such rank"));
  record_.set_token("stale");
  EXPECT_THAT(CoordinatorClient::Join(record_, 0).status().message(), testing::HasSubstr("token"));
}

TEST_F(ServiceTest, AClientDeliversEveryEventInOrderBeforeItCloses) {
  {
    const auto client = OrDie(CoordinatorClient::Join(record_, 0));
    for (int step = 0; step < 1000; ++step) {
      Event event;
      event.mutable_step()->set_step(step);
      client->Send(event);
    }
  }
  const std::vector<RankedEvent> events = service_->TakeEvents(0);
  ASSERT_EQ(events.size(), 1000U);
  for (int step = 0; step < 1000; ++step) EXPECT_EQ(events[step].event.step().step(), step);
}

TEST_F(ServiceTest, WorkersAndTheSupervisorMayCallAtOnce) {
  constexpr int kEvents = 50;
  std::vector<int64_t> examples(2);  // The number of examples that each rank was assigned.
  const auto work = [&](int rank) {
    const auto client = OrDie(CoordinatorClient::Join(record_, rank));
    for (int step = 1; step <= 5; ++step) {
      const Assignment assignment = OrDie(client->GetAssignment(step));
      for (const WindowRange& range : assignment.train()) {
        examples[rank] += range.end() - range.begin();
      }
    }
    for (int number = 0; number < kEvents; ++number) {
      Event event;
      event.set_note(std::to_string(number));
      client->Send(event);
    }
  };
  std::jthread first(work, 0);
  std::jthread second(work, 1);
  std::vector<int> received(2);
  for (int round = 0; received[0] + received[1] < 2 * kEvents; ++round) {
    ASSERT_LT(round, 3000);
    service_->RequestSave();
    service_->Rebalance({1, 1.0 + (round % 3)});
    EXPECT_EQ(service_->workers().size(), 2U);
    for (const RankedEvent& next : service_->TakeEvents(0.01)) {
      EXPECT_EQ(next.event.note(), std::to_string(received[next.rank]++));
    }
  }
  first.join();
  second.join();
  EXPECT_EQ(examples[0] + examples[1], 5 * 4);
}

TEST_F(ServiceTest, ARetriedReportCountsOnceAndOnlyRankZeroGetsControlRequests) {
  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  Coordinator::Stub stub(grpc::CreateCustomChannel("ipv4:" + service_->address(),
                                                   grpc::InsecureChannelCredentials(), direct));
  ReportRequest request;
  request.mutable_caller()->set_token(service_->token());
  const auto report = [&] {
    grpc::ClientContext context;
    ControlRequests requests;
    EXPECT_TRUE(stub.Report(&context, request, &requests).ok());
    return requests;
  };
  service_->RequestStop();
  request.add_events()->set_note("first");
  EXPECT_TRUE(report().stop());
  request.add_events()->set_note("second");
  report();
  EXPECT_EQ(service_->TakeEvents(0).size(), 2U);
  request.mutable_caller()->set_rank(1);
  EXPECT_FALSE(report().stop());
}

}  // namespace
}  // namespace drover
