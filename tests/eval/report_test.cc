#include "walnut/report.h"

#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include "eval/logs.h"
#include "eval/report/html.h"

namespace walnut {
namespace {

using testing::HasSubstr;
using testing::Not;

Tuning ThreeTrials() {
  return {.trials = {{.score = 0.11}, {.score = 0.1375}, {.score = std::nan("")}},
          .best_trial = 1,
          .metric = "NDCG@20",
          .note = "A tenth was held out.",
          .users_scored = 1234,
          .baseline_score = 0.05};
}

TEST(Html, EscapesEverythingButLiteralsAndMarkup) {
  const eval::Html inner("<b>{}</b>", "a<b>&\"'{}");
  EXPECT_EQ(eval::Html("<p>{} {:.1f}</p>", inner, 0.26).markup(), "<p><b>a&lt;b&gt;&amp;&quot;&#39;{}</b> 0.3</p>");
  EXPECT_EQ(eval::Html("{} {}", "café", std::string("a\xFF\0z", 4)).markup(), "café a&#xFFFD; z");
}

TEST(HtmlReport, HasEverySectionAndNamesUsersOnlyOnRequest) {
  const Split split = SplitLog(test::Listeners(4, 1));
  const Model model = test::Wals(split.train);
  ReportOptions options = {.log = split.train.summary(),
                           .tuning = ThreeTrials(),
                           .evaluation = Evaluate(model, split.test, {.include_seen = true, .against = &model})};
  const std::string page = HtmlReport(model, options);
  for (const char* part : {"What was read", "2,880", "Scores against baselines", "Recent popularity", "Buy again",
                           "Earlier model", "On repeated items", "By activity and popularity", "1,234 held-out users",
                           "0.1375", "The loss", "Items and their neighbours", "song-"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  EXPECT_THAT(page, HasSubstr(fmt::format("{:.4f}", options.evaluation->scores.ndcg.value)));
  for (const char* part : {"person-", "<script", "src=", "href=", "url(", "@import", "\"nan"}) {
    EXPECT_THAT(page, Not(HasSubstr(part)));
  }
  options.show_users = true;
  EXPECT_THAT(HtmlReport(model, options), HasSubstr("person-0"));
}

TEST(HtmlReport, PraisesAModelOnlyIfNothingSpeaksAgainstIt) {
  const Split split = SplitLog(test::Listeners(4, 1), {.kind = SplitKind::kRandom});
  const Model model = test::Wals(split.train);
  ReportOptions options = {.evaluation = Evaluate(model, split.test)};
  options.evaluation->baselines.resize(1);
  options.evaluation->warnings.clear();
  EXPECT_THAT(HtmlReport(model, options), HasSubstr("beats every baseline"));
  options.evaluation->warnings = {"The test log was trained on."};
  EXPECT_THAT(HtmlReport(model, options), Not(HasSubstr("beats every baseline")));
}

TEST(HtmlReport, NamesTheMetricOfItsPraiseAndABaselineThatLeadsInAnother) {
  const Split split = SplitLog(test::Listeners(4, 1), {.kind = SplitKind::kRandom});
  const Model model = test::Wals(split.train);
  ReportOptions options = {.evaluation = Evaluate(model, split.test, {.k = 5})};
  Evaluation& evaluation = *options.evaluation;
  evaluation.baselines.resize(1);
  evaluation.warnings.clear();
  EXPECT_THAT(HtmlReport(model, options), HasSubstr("beats every baseline in NDCG@5"));
  EXPECT_THAT(HtmlReport(model, options), Not(HasSubstr(" leads in ")));
  evaluation.scores.recall.value = 0.25;
  evaluation.baselines[0].scores.recall.value = 0.5;
  EXPECT_THAT(HtmlReport(model, options), HasSubstr("Popularity leads in Recall@5 (0.5000 against 0.2500)."));
}

TEST(HtmlReport, KeepsEveryOutsideStringAsText) {
  const std::string tag = "<script>\"";
  const std::vector<Event> events = {{tag, tag}, {tag, "=1+1"}, {"bob", "=1+1"}, {"bob", "c"}};
  const Log log = Log::FromEvents(events);
  const ItemTable titles = {.ids = {"c"}, .columns = {"title"}, .cells = {{"<script>c"}}, .title_column = 0};
  const Model model = test::Wals(log).UpdateItems(titles).model;
  const LogSummary summary = {
      .skipped_rows = {{tag, 1, tag}}, .files = {tag}, .format = tag, .user_column = tag, .notes = {tag}};
  Tuning tuning = ThreeTrials();
  tuning.note = tuning.metric = tag;
  const std::string page = HtmlReport(model, {.title = tag,
                                              .log = summary,
                                              .test_log = summary,
                                              .tuning = tuning,
                                              .evaluation = Evaluate(model, log),
                                              .evaluation_note = tag,
                                              .show_users = true});
  EXPECT_THAT(page, Not(HasSubstr("<script")));
  EXPECT_THAT(page, HasSubstr("<title>&lt;script&gt;&quot;</title>"));
  EXPECT_THAT(page, HasSubstr("<bdi>&lt;script&gt;c</bdi>"));
  EXPECT_THAT(page, HasSubstr("<bdi>=1+1</bdi>"));
}

TEST(HtmlReport, DrawsTheSmallestModelsAndShowsTheirWarnings) {
  const Log log = test::Pairs("ann:a=4");
  for (const Model& model : {test::Popular(log), test::Wals(log), test::Wals(log, Feedback::kExplicit)}) {
    const std::string page = HtmlReport(
        model, {.tuning = Tuning{.note = "Too small to tune."}, .evaluation = Evaluate(model, test::Pairs("eve:z=3"))});
    EXPECT_THAT(page, HasSubstr("Too small to tune."));
    EXPECT_THAT(page, Not(HasSubstr("beats every baseline")));
    EXPECT_THAT(page, HasSubstr("does not know 100% of the test users"));
    EXPECT_THAT(page, Not(testing::ContainsRegex("[\">-](nan|inf)")));
  }
}

}  // namespace
}  // namespace walnut
