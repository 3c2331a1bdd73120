// Events, blocks and erasures: in the answers, in the journal and in the next model.
#include <gmock/gmock.h>

#include <future>

#include "serve/service_fixture.h"
#include "support/disk_limit.h"

namespace walnut::serve {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Strings = std::vector<std::string>;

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

}  // namespace
}  // namespace walnut::serve
