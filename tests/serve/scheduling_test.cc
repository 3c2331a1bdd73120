// Batches and deadlines, and that no request holds up another.
#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <thread>

#include "serve/service_fixture.h"

namespace walnut::serve {
namespace {

using testing::HasSubstr;
using Strings = std::vector<std::string>;

constexpr std::chrono::seconds kPatience(30);  // Only a test that fails waits so long.

TEST_F(ServiceTest, CheapRequestsAreAnsweredWhileCostlyOnesHoldAllTheirThreads) {
  const std::string events = json({{"events", std::vector<json>(1100, {{"user", "bot"}, {"item", "i1"}})}}).dump();
  Post(events);
  const std::vector<Request> costly = {
      {"GET", "/v1/recommend?user=bot&only=i2"},
      {"GET", "/v1/recommend?user=user0&n=1000"},
      {"GET", "/v1/recommend?user=user0&where=title=" + std::string(300, 'x')},
      {"GET", "/v1/predict?user=bot&item=i1"},
      {"GET", "/v1/explain?user=bot&item=i1"},
      {"GET", "/v1/similar/users?user=user0"},
      {.method = "POST",
       .target = "/v1/explain",
       .body = json({{"item", "i1"}, {"history", Strings(1100, "i2")}}).dump()},
      {.method = "POST", .target = "/v1/predict", .body = R"({"pairs": [{"user": "bot", "item": "i1"}]})"},
      {.method = "POST", .target = "/v1/recommend/batch", .body = json({{"users", Strings(100, "user0")}}).dump()},
      {.method = "POST", .target = "/v1/events", .body = events + "!"}};
  // A responder runs on the thread that did the work, so one that waits stands in for endless work.
  const int copies = std::max(2, ThreadCount());
  std::latch gate(1);
  std::latch answered(copies * std::ssize(costly));
  for (const Request& request : costly) {
    for (int copy = 0; copy < copies; ++copy) {
      service_->Handle(request, [&](const Response&) {
        gate.wait();
        answered.count_down();
      });
    }
  }
  for (const char* target : {"recommend?user=user0", "similar?item=i1", "explain?user=user0&item=i1", "items?q=i"}) {
    EXPECT_EQ(Begin({"GET", fmt::format("/v1/{}", target)}).wait_for(kPatience), std::future_status::ready) << target;
  }
  gate.count_down();
  answered.wait();
  service_.reset();  // Its threads may still be touching the latches.
}

TEST_F(ServiceTest, QuestionsAreDroppedAfterTheDeadlineOrTheirClientButChangesAreKept) {
  const std::atomic<bool> has_gone = true;
  const std::string event = R"({"user": "a", "item": "i1"})";
  EXPECT_EQ(Begin({.method = "GET", .target = "/v1/recommend?user=a", .is_abandoned = &has_gone}).get().status, 499);
  EXPECT_EQ(Begin({.method = "POST", .target = "/v1/events", .body = event, .is_abandoned = &has_gone}).get().status,
            200);
  options_.answer_time = {};
  Restart();
  const Response late = Begin({"GET", "/v1/recommend?user=a"}).get();
  EXPECT_EQ(late.status, 503);
  EXPECT_THAT(late.body, HasSubstr("--answer-timeout"));
  Post(event);
  Ask("GET", "/healthz");
  EXPECT_EQ(service_->backend().recorder.live().counts().events, 2);
}

TEST_F(ServiceTest, ARepeatedUserGetsTheSameAnswerInEachPlace) {
  Post(R"({"user": "user1", "item": "i1"})");
  const Strings users = {"user1", "user0", "user1", "nobody", "user0", "nobody", "user2"};
  json pairs;
  for (const std::string& user : users) pairs.push_back({{"user", user}, {"item", "i" + std::to_string(pairs.size())}});
  const json lists = Ask("POST", "/v1/recommend/batch", json({{"users", users}}).dump())["lists"];
  const json scores = Ask("POST", "/v1/predict", json({{"pairs", pairs}}).dump())["pairs"];
  ASSERT_EQ(lists.size(), users.size());
  for (size_t i = 0; i < users.size(); ++i) {
    json wanted = ListOf(users[i]);
    wanted["user"] = users[i];
    EXPECT_EQ(lists[i], wanted);
    EXPECT_EQ(scores[i], Ask("GET", fmt::format("/v1/predict?user={}&item=i{}", users[i], i)));
  }
}

TEST(LiveStateTest, AnErasureThatIsUnderWayHoldsUpNoOtherUser) {
  LiveState live(1'000'000, 0);
  uint64_t position = 0;
  for (const char* user : {"leaver", "stayer"}) live.Apply({.position = ++position, .user = user, .item = "i"});
  std::future<void> erasure;
  std::future<int64_t> reading;
  // The erasure cannot finish while its user is being read. It has begun once the count falls.
  live.Read("leaver", 0, [&](const io::JournalRecord&) {
    erasure = std::async(std::launch::async, [&] { live.DropEventsOf("leaver"); });
    reading = std::async(std::launch::async, [&] {
      while (live.counts().users != 1) std::this_thread::yield();
      live.ReadBlocked("", [](const std::string&) { return true; });
      return live.Count("stayer", 0, 10);
    });
    EXPECT_EQ(reading.wait_for(kPatience), std::future_status::ready);
  });
  erasure.get();
  EXPECT_EQ(reading.get(), 1);
  EXPECT_EQ(live.Count("leaver", 0, 10), 0);
  EXPECT_EQ(live.counts().events, 1);
}

TEST(BatcherTest, RequestsThatWaitTogetherShareAPass) {
  TrainOptions options;
  options.model = ModelKind::kPopular;
  const LiveState live(0, 0);
  const auto served = std::make_shared<const ServedModel>(
      Train(Log::FromEvents(std::vector<Event>{{"u", "a"}, {"u", "b"}}), options), ModelIdentity(), live, false);
  std::optional<Workers> workers(1);
  Batcher batcher(*workers);
  std::promise<void> gate;
  workers->Post([&] { gate.get_future().wait(); });
  Strings answers;
  for (const int32_t seen : {0, 1, 0}) {
    const auto first = [](const ServedModel& model, const Rankings& lists, int64_t q) {
      return Response{.body = std::string(model.model().ItemId(lists.rows[lists.offsets[q]]))};
    };
    batcher.Submit(
        {served, {.seen = {seen}}, 1, first, [&](const Response& answer) { answers.push_back(answer.body); }});
  }
  gate.set_value();
  workers.reset();
  EXPECT_EQ(answers, (Strings{"b", "a", "b"}));
  EXPECT_EQ(batcher.passes(), 1);
}

}  // namespace
}  // namespace walnut::serve
