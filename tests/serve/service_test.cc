// The routes, the live state and the journal's way into a model, without sockets.
#include "serve/service.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <nlohmann/json.hpp>
#include <thread>

#include "support/disk_limit.h"
#include "support/errors.h"
#include "support/files.h"
#include "walnut/train.h"

namespace walnut::serve {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using Strings = std::vector<std::string>;

constexpr std::chrono::seconds kPatience(30);  // Only a test that fails waits so long.

class ServiceTest : public testing::Test {
 protected:
  ServiceTest() {
    std::string rows = "user,item,time\n";
    for (int event = 0; event < 300; ++event) {
      rows +=
          fmt::format("user{},i{},{}\n", event % 30, event % 3 + 3 * (event * event / 7 % 9), 1'600'000'000 + event);
    }
    folder_.Write("log.csv", rows);
    Fit({log_}).Save(options_.model);
    Restart();
  }

  // With linear weights, an event that counts twice changes the scores.
  static Model Fit(const std::vector<std::filesystem::path>& logs, const ReadOptions& read = {},
                   ModelKind kind = ModelKind::kWals) {
    TrainOptions options;
    options.model = kind;
    options.tune = false;
    options.factors = 8;
    options.epochs = 2;
    if (kind == ModelKind::kWals) options.weighting = Weighting::kLinear;
    return Train(ReadLog(logs, read), options);
  }

  ChangedModel Updated(const Model& model) const {
    return model.Update(ReadLog(options_.state, model.later_read_options()));
  }
  Model Saved() const { return Model::Load(options_.model, LoadMode::kCopied); }

  void Restart(bool is_on_loopback = true) {
    service_.reset();
    service_.emplace(options_, is_on_loopback);
  }

  void Reload(const Model& model) {
    model.Save(options_.model);
    const Reloader& models = service_->backend().models;
    const int64_t before = models.counts().reloads + models.counts().refusals;
    service_->OnHangup();
    while (models.counts().reloads + models.counts().refusals == before) std::this_thread::yield();
  }

  std::future<Response> Begin(Request request) {
    const auto promise = std::make_shared<std::promise<Response>>();
    service_->Handle(std::move(request), [promise](Response response) { promise->set_value(std::move(response)); });
    return promise->get_future();
  }

  json Ask(const std::string& method, const std::string& target, const std::string& body = "") {
    const Response response = Begin({.method = method, .target = target, .body = body}).get();
    EXPECT_EQ(response.status, 200) << response.body;
    return json::parse(response.body);
  }

  json Post(const std::string& events) { return Ask("POST", "/v1/events", events); }
  json ListOf(const std::string& user) { return Ask("GET", "/v1/recommend?user=" + user); }
  json Live() { return Ask("GET", "/v1/model")["live"]; }

  void ExpectList(const std::string& user, const Ranking& wanted, std::string_view source) {
    const json list = ListOf(user);
    EXPECT_EQ(list["source"], source);
    ASSERT_EQ(list["items"].size(), wanted.items.size());
    for (size_t i = 0; i < wanted.items.size(); ++i) {
      EXPECT_EQ(list["items"][i]["item"], wanted.items[i].id);
      EXPECT_NEAR(list["items"][i]["score"].get<double>(), wanted.items[i].score, 1e-4);
    }
  }

  const test::TempFolder folder_;
  const std::filesystem::path log_ = folder_ / "log.csv";
  ServeOptions options_ = {.model = folder_ / "model.walnut", .state = folder_ / "state"};
  std::optional<Service> service_;
};

TEST_F(ServiceTest, AnEventCountsOnceThroughRetriesRestartsUpdatesAndARollback) {
  const Model first = Saved();
  const std::string event = R"({"user": "user0", "item": "i1", "value": 3, "id": "e1"})";
  ExpectList("user0", first.Recommend("user0"), "model");
  EXPECT_EQ(Post(R"({"events": [)" + event + "," + event + "]}"), json({{"accepted", 1}, {"repeated", 1}}));
  const Model second = first.Update(Log::FromEvents(std::vector<Event>{{"user0", "i1", 3, Now()}})).model;
  ExpectList("user0", second.Recommend("user0"), "fold-in");
  const json top = ListOf("user0")["items"][0];
  const std::string pair = "?user=user0&item=" + top["item"].get<std::string>();
  EXPECT_EQ(Ask("GET", "/v1/predict" + pair)["score"], top["score"]);
  EXPECT_NEAR(Ask("GET", "/v1/explain" + pair)["score"].get<double>(), top["score"].get<double>(), 1e-4);

  Restart();
  EXPECT_EQ(Post(event)["repeated"], 1);
  ExpectList("user0", second.Recommend("user0"), "fold-in");
  Reload(Updated(first).model);
  ExpectList("user0", second.Recommend("user0"), "model");
  EXPECT_FALSE(Updated(Saved()).report.changed);
  Reload(first);
  ExpectList("user0", second.Recommend("user0"), "fold-in");
}

TEST_F(ServiceTest, WithoutTimesThePositionAloneTellsWhatAModelHolds) {
  const ReadOptions untimed = {.time_column = "none"};
  const std::string event = R"({"user": "user0", "item": "i1"})";
  Post(R"({"user": "leaver", "item": "i2"})");
  Post(event);
  Reload(Fit({options_.state, log_}, untimed));
  ExpectList("user0", Saved().Recommend("user0"), "model");
  Post(event);
  Ask("DELETE", "/v1/users/leaver");  // This moves the other events in the file.
  const ChangedModel once = Updated(Saved());
  EXPECT_EQ(std::tuple(once.report.events, once.report.repeated_events, once.report.removed_users),
            std::tuple(1, 1, 1));
  ExpectList("user0", once.model.Recommend("user0"), "fold-in");

  const std::filesystem::path first_state = std::exchange(options_.state, folder_ / "another");
  Restart();
  Post(event);
  const ChangedModel twice = Updated(once.model);
  EXPECT_EQ(twice.report.events, 1);
  EXPECT_FALSE(twice.model.Update(ReadLog(std::vector{first_state, options_.state}, untimed)).report.changed);
}

TEST_F(ServiceTest, AnEventThatCameByTheSitesOwnLogIsNotAddedAgain) {
  Post(R"({"user": "user0", "item": "i1", "time": "2021-01-01T01:00:00+01:00"})");
  Reload(Saved().Update(ReadLog(folder_.Write("export.csv", "user,item,time\nuser0,i1,1609459200\n"))).model);
  ExpectList("user0", Saved().Recommend("user0"), "model");
  EXPECT_EQ(Updated(Saved()).report.events, 0);
}

TEST_F(ServiceTest, EventsAreWeighedAsTheTrainingLogWas) {
  const auto log = folder_.Write("typed.csv", "user,item,event\na,x,view\na,y,buy\nb,y,view\nb,z,buy\nc,w,view\n");
  Reload(Fit({log}, {.event_weights = {{"view", 1}, {"buy", 5}}}));
  EXPECT_EQ(Post(R"({"events": [{"user": "n", "item": "y", "type": "Buy", "value": 2},
                                {"user": "n", "item": "z", "type": "hover"}]})")["ignored"],
            1);
  const Ranking wanted = Saved().RecommendForHistory({{"y"}, {10}});
  ExpectList("n", wanted, "fold-in");
  Reload(Updated(Saved()).model);
  ExpectList("n", wanted, "model");
}

TEST_F(ServiceTest, ASequenceModelStepsToWhereAnUpdateWouldBe) {
  std::string rows = "user,item,event,visit,time\n";
  for (int e = 0; e < 90; ++e)
    rows += fmt::format("u{},i{},{},{},{}\n", e % 9, e * e % 17, e % 4 ? "view" : "buy", e / 45, 1'600'000'000 + e);
  Reload(Fit({folder_.Write("visits.csv", rows)}, {.session_column = "visit"}, ModelKind::kSequence));
  for (const auto& [item, type, session] :
       {std::tuple("i1", "buy", 1), {"i4", "view", 1}, {"i2", "buy", 2}, {"i1", "", 2}}) {
    Post(json({{"user", "u0"}, {"item", item}, {"type", type}, {"session", session}}).dump());
    ExpectList("u0", Updated(Saved()).model.Recommend("u0"), "fold-in");
  }
  Ask("DELETE", "/v1/users/u0");
  Post(R"({"user": "u0", "item": "i4"})");
  ExpectList("u0", Updated(Saved()).model.Recommend("u0"), "fold-in");
}

TEST_F(ServiceTest, BlocksSurviveRestartsAndReloadsAndComeBeforeTheCut) {
  const std::string top = ListOf("user0")["items"][0]["item"];
  const std::string items = R"({"items": [")" + top + R"(", "coming"]})";
  EXPECT_EQ(Ask("POST", "/v1/block", items), json({{"changed", 2}, {"unknown", {"coming"}}}));
  Restart();
  Reload(Saved().Update(Log::FromEvents(std::vector<Event>{{"user3", "coming"}})).model);
  ExpectList("user0", Saved().Recommend("user0", {.exclude = {top, "coming"}}), "model");
  for (const char* route : {"recommend?user=nobody", "similar?item=i1", "recommend?user=user0&exclude=i2"}) {
    const json list = Ask("GET", fmt::format("/v1/{}&n=1000", route));
    EXPECT_THAT(list.dump(), testing::Not(testing::AnyOf(HasSubstr('"' + top + '"'), HasSubstr("coming"))));
  }
  EXPECT_EQ(Ask("GET", "/v1/blocked?after=coming")["items"], json({top}));
  EXPECT_EQ(Ask("POST", "/v1/unblock", items)["changed"], 2);
  ExpectList("user0", Saved().Recommend("user0"), "model");
}

TEST_F(ServiceTest, AModelTakesInBlocksAndAnyServerOfItCanLiftThem) {
  const Model first = Saved();
  const std::string top = first.Recommend("user0").items[0].id;
  const std::string items = R"({"items": [")" + top + R"("]})";
  Ask("POST", "/v1/block", items);
  const auto [blocking, report] = Updated(first);
  EXPECT_EQ(std::tuple(report.changed, report.blocked_items), std::tuple(true, 1));
  EXPECT_FALSE(Updated(blocking).report.changed);
  for (const Model& model : {Model::FromBytes(blocking.ToBytes()), Fit({log_, options_.state})}) {
    EXPECT_EQ(model.RecommendAll().rows, first.RecommendAll({.exclude = {top}}).rows);
    EXPECT_EQ(model.SimilarAll().rows, first.SimilarAll({.exclude = {top}}).rows);
    EXPECT_THAT(model.Recommend("nobody", {.only = Strings{top}}).items, testing::IsEmpty());
  }

  blocking.Save(options_.model);
  for (const char* state : {"state", "another"}) {
    options_.state = folder_ / state;
    Restart();
    ExpectList("user0", blocking.Recommend("user0"), "model");
    EXPECT_EQ(Ask("POST", "/v1/unblock", R"({"items": ["never-blocked"]})")["changed"], 0);
    for (const int changed : {1, 0}) EXPECT_EQ(Ask("POST", "/v1/unblock", items)["changed"], changed);
    Restart();
    ExpectList("user0", first.Recommend("user0"), "model");
    EXPECT_EQ(Updated(blocking).model.Recommend("user0").items, first.Recommend("user0").items);
  }
}

TEST_F(ServiceTest, LiveDislikesAndReturnsCountAsAnUpdateCountsThem) {
  const ReadOptions read = {.event_weights = {{"buy", 1}, {"return", -1}}, .hide_events = {"read"}};
  const auto log = folder_.Write("typed.csv",
                                 "user,item,event,time\na,x,buy,1600000000\na,x,buy,1600000001\na,y,buy,1600000002\n"
                                 "a,v,read,1600000003\nb,x,buy,1600000004\nb,z,buy,1600000005\nb,w,buy,1600000006\n"
                                 "b,v,buy,1600000007\nc,u,buy,1600000008\nc,t,buy,1600000009\n");
  for (const ModelKind kind : {ModelKind::kWals, ModelKind::kSequence}) {
    options_.state = folder_ / std::to_string(static_cast<int>(kind));
    Fit({log}, read, kind).Save(options_.model);
    Restart();
    Post(R"({"events": [{"user": "a", "item": "z", "type": "read"}, {"user": "new", "item": "x", "type": "read"}]})");
    ExpectList("a", Saved().Recommend("a", {.exclude = {"z"}}), "model");
    ExpectList("new", Saved().Recommend("nobody", {.exclude = {"x"}}), "fallback");
    for (const auto& [item, type] :
         {std::pair("w", "buy"), {"x", "return"}, {"y", "return"}, {"u", "return"}, {"u", "buy"}}) {
      Post(json({{"user", "a"}, {"item", item}, {"type", type}}).dump());
      ExpectList("a", Updated(Saved()).model.Recommend("a"), "fold-in");
    }
    EXPECT_EQ(ListOf("a")["items"].size(), 1);
  }
}

TEST_F(ServiceTest, ALateEventCountsUnlessTheSitesOwnLogMayHaveHadIt) {
  const auto post = [&](const char* item, int64_t time) {
    Post(json({{"user", "user0"}, {"item", item}, {"time", time}}).dump());
  };
  post("i0", 1'700'000'000);  // The site's log has this pair, up to a time before 1,600,000,300.
  post("i1", 1'700'000'000);
  for (const Model& model : {Updated(Saved()).model, Fit({log_, options_.state})}) {
    Reload(model);
    post("i0", 1'650'000'000);
    post("i0", 1'600'000'000);
    post("i1", 1'500'000'000);
    const auto [later, report] = Updated(Saved());
    EXPECT_EQ(report.events, model.info().updates > 0 ? 2 : 4);
    ExpectList("user0", later.Recommend("user0"), "fold-in");
  }
}

TEST_F(ServiceTest, AnErasedUserLeavesTheAnswersTheJournalAndTheNextModel) {
  const Model first = Saved();
  Post(R"({"user": "user29", "item": "i1"})");
  Ask("DELETE", "/v1/users/user%329");
  for (int start = 0; start < 2; ++start, Restart()) {
    EXPECT_EQ(ListOf("user29"), ListOf("nobody"));
    EXPECT_EQ(Ask("GET", "/v1/predict?user=user29&item=i1")["score"], nullptr);
    EXPECT_EQ(Begin({"GET", "/v1/explain?user=user29&item=i1"}).get().status, 404);
    EXPECT_EQ(Ask("GET", "/v1/similar/users?user=user2&n=1000")["users"].size(), 28);
    EXPECT_EQ(Live()["events"], 0);
  }
  for (const std::string& bytes : {test::Contents(options_.state / "journal"), Updated(first).model.ToBytes(),
                                   Fit({log_, options_.state}).ToBytes()}) {
    EXPECT_EQ(bytes.find("user29"), std::string::npos);
  }
  Reload(Updated(first).model.Update(Log::FromEvents(std::vector<Event>{{"user29", "i5"}})).model);
  EXPECT_EQ(ListOf("user29"), ListOf("nobody"));

  Reload(first);
  Post(R"({"user": "user29", "item": "i4"})");
  ExpectList("user29", first.RecommendForHistory({{"i4"}}), "fold-in");
  Reload(Updated(first).model);
  options_.trims_journal = true;
  for (int start = 0; start < 2; ++start) Restart();
  ExpectList("user29", first.RecommendForHistory({{"i4"}}), "model");
}

TEST_F(ServiceTest, TheOldestEventsLeaveMemoryAndStayInTheJournalUntilItIsTrimmed) {
  options_.live_bytes = 5000;
  Restart();
  std::vector<std::future<Response>> receipts(100);
  for (int user = 0; user < 100; ++user) {
    receipts[user] = Begin(
        {.method = "POST", .target = "/v1/events", .body = json({{"user", user}, {"item", "i1"}, {"id", 1}}).dump()});
  }
  for (std::future<Response>& receipt : receipts) EXPECT_EQ(receipt.get().status, 200);
  Post(R"({"user": "last", "item": "i1"})");
  EXPECT_THAT(service_->backend().recorder.live().counts().bytes, testing::AllOf(testing::Gt(4000), testing::Le(5000)));
  EXPECT_EQ(ListOf("last")["source"], "fold-in");
  EXPECT_EQ(Live()["users"], Live()["events"]);
  for (int user = 0; user < 20; ++user) Post(json({{"user", user}, {"item", "i1"}, {"id", 1}}).dump());
  Reload(Updated(Saved()).model);
  EXPECT_EQ(Saved().info().events, 300 + 101);

  Post(R"({"user": "after", "item": "i1"})");
  options_.trims_journal = true;
  Restart();
  EXPECT_EQ(ReadLog(options_.state).size(), 1);
}

TEST_F(ServiceTest, ATrimRemovesEventsThatTheModelHadFromAnotherLog) {
  Post(R"({"user": "user0", "item": "i0", "time": 1600000000})");
  const auto [model, report] = Updated(Saved());
  EXPECT_FALSE(report.changed);
  model.Save(options_.model);
  options_.trims_journal = true;
  Restart();
  EXPECT_EQ(test::Contents(options_.state / "journal").find("user0"), std::string::npos);
}

TEST_F(ServiceTest, AFullDiskStopsNeitherATrimNorATornEndFromStarting) {
  Post(R"({"user": "kept", "item": "i1"})");
  Post(R"({"user": "torn", "item": "i1"})");
  const std::filesystem::path journal = options_.state / "journal";
  std::filesystem::resize_file(journal, std::filesystem::file_size(journal) - 1);
  const std::string bytes = test::Contents(journal);
  options_.trims_journal = true;
  {
    const test::DiskLimit limit(0);
    Restart();
  }
  EXPECT_EQ(test::Contents(journal), bytes);
  EXPECT_EQ(ListOf("kept")["source"], "fold-in");

  const auto files = [&] { return std::distance(std::filesystem::directory_iterator(options_.state), {}); };
  Post(R"({"user": "later", "item": "i1"})");
  EXPECT_EQ(files(), 2);
  EXPECT_EQ(ReadLog(options_.state).size(), 2);
  Ask("DELETE", "/v1/users/torn");
  EXPECT_EQ(files(), 1);
}

TEST_F(ServiceTest, NothingIsAcknowledgedWhileTheJournalIsAway) {
  const std::string retry = R"({"user": "ann", "item": "i1", "id": 1})";
  const std::string fresh = R"({"user": "bob", "item": "i1"})";
  Post(retry);
  std::filesystem::rename(options_.state, folder_ / "away");
  for (const std::string& event : {retry, fresh}) {
    EXPECT_EQ(Begin({.method = "POST", .target = "/v1/events", .body = event}).get().status, 503);
  }
  EXPECT_EQ(ListOf("bob")["source"], "fallback");
  std::filesystem::rename(folder_ / "away", options_.state);
  Post(fresh);
  EXPECT_EQ(ReadLog(options_.state).size(), 2);
}

TEST_F(ServiceTest, WithoutAFolderChangesOutliveAReload) {
  options_.state.clear();
  Restart();
  Post(R"({"user": "a/b é\n<", "item": "i1"})");
  Reload(Saved());
  EXPECT_EQ(ListOf("a%2Fb+%C3%A9%0A%3C")["source"], "fold-in");
  Ask("DELETE", "/v1/users/a%2Fb%20%C3%A9%0A%3C");
  EXPECT_EQ(Live()["events"], 0);
}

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
      Train(Log::FromEvents(std::vector<Event>{{"u", "a"}, {"u", "b"}}), options), live, false);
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

TEST_F(ServiceTest, AWrongRequestIsToldWhatIsWrongAndChangesNothing) {
  const std::vector<std::tuple<std::string, std::string, int, std::string>> cases = {
      {"/v2", "", 404, "/openapi.json"},
      {"/v1/events", "", 405, "POST"},
      {"/v1/recommend", "", 400, "user is missing"},
      {"/v1/recommend?user=a&user=b", "", 400, "twice"},
      {"/v1/recommend?user=a&n=1001", "", 400, "1 to 1000"},
      {"/v1/recommend?user=a&n=", "", 400, "1 to 1000"},
      {"/v1/recommend?user=a&count=3", "", 400, "include_seen"},
      {"/v1/recommend?user=%4", "", 400, "%25"},
      {"/v1/recommend?user=" + std::string(1025, 'x'), "", 400, "1024"},
      {"/v1/recommend?user=a&where=colour=red", "", 404, "colour"},
      {"/v1/similar?item=%FF", "", 404, "no item"},
      {"/v1/recommend", "[]", 400, "object"},
      {"/v1/recommend", "{", 400, "JSON"},
      {"/v1/recommend?n=3", "{}", 400, "URL"},
      {"/v1/recommend", std::string(9999, '[') + std::string(9999, ']'), 400, "levels"},
      {"/v1/recommend", json({{"history", Strings(10'001, "i1")}}).dump(), 400, "at most 10000"},
      {"/v1/recommend", R"({"user": 9007199254740993})", 400, "id"},
      {"/v1/events", R"({"events": [{"user": "a", "item": "i1"}, {"user": "a"}]})", 400, "events[1], item is missing"},
      {"/v1/events", R"({"user": "a", "item": "i1", "value": 1e30})", 400, "value"},
      {"/v1/events", R"({"user": "a", "item": "i1", "time": 1700000000000})", 400, "seconds"},
  };
  for (const auto& [target, body, status, phrase] : cases) {
    const Response response = Begin({.method = body.empty() ? "GET" : "POST", .target = target, .body = body}).get();
    EXPECT_EQ(response.status, status) << target;
    EXPECT_THAT(json::parse(response.body)["error"]["message"].get<std::string>(), HasSubstr(phrase));
  }
  EXPECT_EQ(Live()["events"], 0);
  EXPECT_THAT(
      Begin({"GET", "/metrics"}).get().body,
      testing::AllOf(HasSubstr("walnut_requests_total{method=\"POST\",route=\"/v1/events\",status=\"400\"} 3\n"),
                     HasSubstr("_bucket{method=\"POST\",route=\"/v1/events\",le=\"+Inf\"} 3\n")));
  Reload(Fit({log_}, {}, ModelKind::kPopular));
  EXPECT_EQ(Begin({"GET", "/v1/similar?item=i1"}).get().status, 409);
}

TEST_F(ServiceTest, OtherSitesAreRefused) {
  options_.access.hosts = {"recs.example"};
  Restart();
  const std::vector<std::tuple<std::string, std::optional<std::string>, int>> cases = {
      {"127.0.0.1:80", {}, 200},
      {"[::1]:80", {}, 200},
      {"LocalHost:80", "http://localhost:80", 200},
      {"recs.example:443", {}, 200},
      {"localhost", "https://recs.example", 200},
      {"shop.example", {}, 403},
      {"127.0.0.1.shop.example", {}, 403},
      {"localhost:80@shop.example", {}, 403},
      {"localhost:80", "http://localhost:81", 403},
      {"localhost", "null", 403},
      {"", "http://", 403}};
  for (const auto& [host, origin, status] : cases)
    EXPECT_EQ(Begin({"GET", "/", host, origin}).get().status, status) << host;
}

TEST_F(ServiceTest, MonitorsAloneMayCallByAnyAddress) {
  options_.access = {.no_auth = true, .hosts = {"recs.example"}};
  Restart(false);
  for (const char* host : {"192.0.2.7:8080", "192.0.2.7", "[2001:db8::7]:8080"}) {
    EXPECT_EQ(Begin({"GET", "/healthz", host}).get().status, 200) << host;
    EXPECT_EQ(Begin({"GET", "/metrics", host}).get().status, 200) << host;
    EXPECT_EQ(Begin({"GET", "/v1/model", host}).get().status, 403) << host;
  }
  for (const char* host : {"shop.example", "192.0.2.7.shop.example", "[2001:db8::7"}) {
    EXPECT_EQ(Begin({"GET", "/healthz", host}).get().status, 403) << host;
  }
}

TEST_F(ServiceTest, AnAllowedOriginGetsPreflightsAndReadableAnswersButStillNeedsItsToken) {
  const std::string shop = "https://shop.example";
  const std::string allowed = "Access-Control-Allow-Origin: " + shop + "\r\n";
  options_.access = {.read_token = "read", .origins = {"http://localhost:3000", "HTTPS://Shop.example:443/"}};
  Restart();
  Request preflight = {.method = "OPTIONS", .target = "/v1/recommend", .origin = shop, .has_requested_method = true};
  const Response permit = Begin(preflight).get();
  EXPECT_EQ(permit.status, 204);
  EXPECT_THAT(permit.headers, AllOf(HasSubstr(allowed), HasSubstr("Allow-Methods: GET, HEAD, POST\r\n"),
                                    HasSubstr("Allow-Headers: Authorization, Content-Type")));
  for (const auto& [token, status] : {std::pair("Bearer read", 200), {"", 401}}) {
    const Response response = Begin({"GET", "/v1/recommend?user=user0", "localhost", shop, token}).get();
    EXPECT_EQ(response.status, status);
    EXPECT_THAT(response.headers, AllOf(HasSubstr(allowed), HasSubstr("Vary: Origin\r\n")));
  }
  EXPECT_THAT(service_->Refuse(preflight, 413, "too large").headers, HasSubstr(allowed));
  EXPECT_EQ(Begin({"GET", "/healthz"}).get().headers, "Vary: Origin\r\n");
  EXPECT_EQ(Begin({"GET", "/healthz", "other.example", shop}).get().status, 403);
  for (const char* other : {"http://shop.example", "https://shop.example:8443", "https://shop.example.org", "null"}) {
    preflight.origin = other;
    const Response response = Begin(preflight).get();
    EXPECT_EQ(response.status, 403) << other;
    EXPECT_EQ(response.headers, "Vary: Origin\r\n");
  }
}

TEST_F(ServiceTest, AllowedOriginsMustBeOriginsAndTheWildcardNeedsTokensOrAWaiver) {
  for (const char* wrong : {"", "null", "shop.example", "https://", "https://shop.example/cart", "https://*.example",
                            "https://shop.example:x", "https://a\r\nb", "*"}) {
    options_.access.origins = {wrong};
    EXPECT_TRUE(test::Fails([&] { Restart(); }, ErrorCode::kInvalidArgument, {"--allow-origin"})) << wrong;
  }
  options_.access.no_auth = true;
  Restart();
  EXPECT_THAT(Begin({"GET", "/healthz", "", "https://any.example"}).get().headers, HasSubstr("Allow-Origin: *\r\n"));
}

TEST_F(ServiceTest, APublicAddressNeedsTokensOrAWaiver) {
  EXPECT_TRUE(test::Fails([&] { Restart(false); }, ErrorCode::kInvalidArgument, {"--no-auth"}));
  options_.access = {.no_auth = true};
  Restart(false);
  EXPECT_EQ(Begin({"GET", "/v1/model", "recs.example"}).get().status, 200);
  options_.access = {.read_token = "read", .write_token = "write"};
  Restart(false);
  const std::vector<std::tuple<std::string, int, int>> cases = {
      {"", 401, 401},           {"Bearer ", 401, 401},     {"Bearer rea", 401, 401},  {"Bearer readread", 401, 401},
      {"Basic read", 401, 401}, {"Bearer read", 200, 403}, {"bearer write", 200, 200}};
  for (const auto& [header, reading, writing] : cases) {
    EXPECT_EQ(Begin({.method = "GET", .target = "/metrics", .authorization = header}).get().status, reading) << header;
    EXPECT_EQ(Begin({.method = "DELETE", .target = "/v1/users/x", .authorization = header}).get().status, writing);
  }
  Ask("GET", "/healthz");
}

}  // namespace
}  // namespace walnut::serve
