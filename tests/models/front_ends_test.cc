// The part of the shared suite that takes every kind through the layers above models: the jobs, evaluation, the report
// and the server.

#include <future>
#include <nlohmann/json.hpp>
#include <sstream>

#include "jobs/flags.h"
#include "jobs/jobs.h"
#include "kinds.h"
#include "serve/service.h"
#include "support/files.h"
#include "walnut/evaluate.h"
#include "walnut/report.h"

namespace walnut::test {
namespace {

using nlohmann::json;

jobs::Options OptionsFromFlags(const std::string& flags) {
  jobs::Options options;
  std::istringstream words(flags);
  for (std::string flag; words >> flag;) {
    std::ranges::replace(flag, '-', '_');
    const jobs::Option& option = jobs::FindOption(jobs::Job::kTrain, flag.substr(2));
    std::string text = "true";
    if (option.type != jobs::OptionType::kSwitch) words >> text;
    options.Set(option, text);
  }
  return options;
}

json AskServer(serve::Service& service, const std::string& method, const std::string& target,
               const std::string& body = "") {
  const auto promise = std::make_shared<std::promise<serve::Response>>();
  service.Handle({.method = method, .target = target, .body = body},
                 [promise](serve::Response response) { promise->set_value(std::move(response)); });
  const serve::Response response = promise->get_future().get();
  EXPECT_EQ(response.status, 200) << response.body;
  return json::parse(response.body);
}

Strings ServedIds(const json& answer) {
  Strings ids;
  for (const json& entry : answer["items"]) ids.push_back(entry["item"]);
  return ids;
}

TEST_P(EveryKind, TheFlagsInItsSummaryTrainItAgain) {
  const std::string flags = jobs::RepeatFlags(model_.info());
  const auto log = [](const ReadOptions&) { return Log::FromEvents(TasteEvents()); };
  const auto [model, summary] = jobs::TrainModel(log, OptionsFromFlags(flags));
  EXPECT_EQ(model.RecommendAll().scores, model_.RecommendAll().scores);
  EXPECT_THAT(summary.text, testing::HasSubstr(models::KindOf(settings()).describe(settings())));
  EXPECT_EQ(json::parse(summary.json)["flags"], flags);
  EXPECT_THAT(summary.warnings, testing::IsEmpty());
}

TEST_P(EveryKind, AnEvaluationScoresTheListsThatUsersGet) {
  std::vector<Event> later;
  int hits = 0;
  for (int user = 0; user < 90; ++user) {
    const std::string id = "u" + std::to_string(user);
    const Strings list = IdsOf(model_.Recommend(id, {.n = 12}));
    later.push_back({id, list[user % 12], 4.0F, 200 * kDay});
    hits += user % 12 < 10;
  }
  const Evaluation evaluation = Evaluate(model_, Log::FromEvents(later));
  EXPECT_NEAR(evaluation.scores.hit_rate.value, hits / 90.0, 1e-9);
  EXPECT_THAT(HtmlReport(model_, {.evaluation = evaluation}), testing::HasSubstr("Training"));
}

TEST_P(EveryKind, AServerAnswersAsTheModelDoesAndFollowsLiveEvents) {
  const TempFolder folder;
  const serve::ServeOptions options = {.model = folder / "model", .state = folder / "state"};
  model_.Save(options.model);
  serve::Service service(options, /*is_on_loopback=*/true);
  const auto list = [&](const std::string& query) {
    return ServedIds(AskServer(service, "GET", "/v1/recommend?" + query));
  };
  const Strings own = IdsOf(model_.Recommend("u1"));
  EXPECT_EQ(list("user=u1"), own);
  EXPECT_EQ(list("user=u1&exclude=" + own[0]), IdsOf(model_.Recommend("u1", {.exclude = {own[0]}})));
  EXPECT_EQ(list("user=ann"), IdsOf(model_.Recommend("ann")));

  AskServer(service, "POST", "/v1/events", R"({"user": "ann", "item": "i1", "value": 4, "time": "2020-01-01"})");
  const Ranking wanted =
      model_.RecommendForHistory({.items = {"i1"}, .values = {4}, .times = {int64_t{18'262} * kDay}});
  EXPECT_EQ(list("user=ann"), IdsOf(wanted));
  EXPECT_FLOAT_EQ(AskServer(service, "GET", "/v1/predict?user=ann&item=" + wanted.items[0].id)["score"],
                  wanted.items[0].score);
}

}  // namespace
}  // namespace walnut::test
