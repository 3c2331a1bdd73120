#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <set>
#include <string>
#include <thread>

#include "serve/measure/measurements.h"

namespace walnut::serve {
namespace {

std::string TextOf(const AnswerIdCodec::Text& text) { return {text.begin(), text.end()}; }

TEST(AnswerIdCodec, ReadsBackEveryField) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 1000; ++i) {
    const AnswerIdCodec codec(random());
    AnswerId id = {random() >> 16, static_cast<uint8_t>(random() % AnswerId::kModelSlots),
                   static_cast<ListRoute>(random() % kListRouteNames.size()), static_cast<Source>(random() % 4)};
    if (i % 2 == 0) id.group = i % 4 == 0 ? 0 : random() >> 48;
    ASSERT_EQ(codec.Parse(TextOf(codec.Spell(id))), id);
  }
}

TEST(AnswerIdCodec, RefusesAnyWrongCharacterAndAnotherKey) {
  const AnswerIdCodec codec(7);
  const std::string text = TextOf(codec.Spell({.serial = 1}));
  for (size_t place = 0; place < text.size(); ++place) {
    for (const char character : std::string_view("0123456789abcdefx-+ ")) {
      std::string mistyped = text;
      mistyped[place] = character;
      EXPECT_EQ(codec.Parse(mistyped).has_value(), mistyped == text) << mistyped;
    }
    EXPECT_FALSE(codec.Parse(text.substr(0, place)));
  }
  EXPECT_FALSE(codec.Parse(text + "0"));
  EXPECT_FALSE(AnswerIdCodec(8).Parse(text));
}

TEST(CreditLedger, CreditsAnAnswerOnceOrSaysThatItIsTooOld) {
  constexpr uint64_t kBlocks = 3;
  constexpr uint64_t kReach = (kBlocks - 1) * CreditLedger::kAnswersPerBlock;
  CreditLedger ledger(kBlocks);
  std::mt19937_64 random(2);
  std::set<uint64_t> clicked;
  std::set<uint64_t> converted;
  int expired = 0;
  for (uint64_t latest = 4 * kReach; latest < 12 * kReach; latest += 8) {
    const uint64_t serial = (latest - random() % (4 * kReach)) / 17 * 17;  // So that many come twice.
    const bool is_conversion = random() % 3 == 0;
    const std::optional<Tally> credit = ledger.Credit(serial, is_conversion);
    if (!credit) {
      ASSERT_GT(latest - serial, kReach);
      ++expired;
      continue;
    }
    ASSERT_EQ(credit->clicks == 1, clicked.insert(serial).second);
    ASSERT_EQ(credit->conversions == 1, is_conversion && converted.insert(serial).second);
  }
  EXPECT_GT(expired, 0);
}

class MeasurementsTest : public testing::Test {
 protected:
  std::string Answer(uint64_t model) { return TextOf(measurements_.CountAnswer({.model = model})); }

  const ServeOptions options_;
  const RequestMetrics requests_;
  Measurements measurements_{options_, requests_};
};

TEST_F(MeasurementsTest, ANewModelTakesTheIdlestSlotWithoutItsClicks) {
  const std::string of_busy = Answer(100);
  const std::string of_idle = Answer(200);
  for (uint64_t model = 1; model < AnswerId::kModelSlots; ++model) {
    Answer(100);
    Answer(model);
  }
  EXPECT_TRUE(measurements_.CountEvent(of_busy, ""));
  EXPECT_FALSE(measurements_.CountEvent(of_idle, ""));
  EXPECT_EQ(measurements_.uncounted().expired, 1);
  ASSERT_EQ(measurements_.rows().size(), AnswerId::kModelSlots);
  for (const AnswerCounts::Row& row : measurements_.rows()) {
    EXPECT_NE(row.model, 200);
    EXPECT_EQ(row.tally, (row.model == 100 ? Tally{16, 1, 0} : Tally{1, 0, 0}));
  }
}

TEST_F(MeasurementsTest, ThreadsLoseNoCount) {
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (uint64_t thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&, model = 1 + thread % 2] {
        for (int i = 0; i < 500; ++i) measurements_.CountEvent(Answer(model), i % 5 == 0 ? "Buy" : "view");
      });
    }
  }
  const auto has_all = testing::Field(&AnswerCounts::Row::tally, Tally{1000, 1000, 200});
  EXPECT_THAT(measurements_.rows(), testing::ElementsAre(has_all, has_all));
}

// Each step lasts 10 seconds, and has 5 answers.
Timeline::Reading ReadingAfter(double steps) {
  return {.time = 10 * steps, .answers = static_cast<int64_t>(5 * steps)};
}

TEST(Timeline, PutsAClickAtTheTimeOfItsAnswer) {
  Timeline timeline(0);
  for (int step = 1; step <= 3; ++step) timeline.Advance(ReadingAfter(step));
  for (const uint64_t serial : {5, 6, 10, 17}) timeline.Credit(serial, {.clicks = 1});
  const auto with = [](Tally tally) { return testing::Field(&Timeline::Point::tally, tally); };
  EXPECT_THAT(timeline.Points(3600, ReadingAfter(3.5)), testing::ElementsAre(with({5, 1}), with({5, 2}), with({7, 1})));
  EXPECT_THAT(timeline.Points(20, ReadingAfter(3.5)), testing::ElementsAre(with({5, 2}), with({7, 1})));
}

TEST(Timeline, KeepsADayAndGivesItInFewPoints) {
  Timeline timeline(0);
  constexpr int kSteps = Timeline::kMostSteps + 50;
  for (int step = 1; step <= kSteps; ++step) timeline.Advance(ReadingAfter(step));
  timeline.Credit(1, {.clicks = 1});
  for (const double seconds : {10.0, 1200.0, 1210.0, 3600.0, 86'400.0, 1e6}) {
    const std::vector<Timeline::Point> points = timeline.Points(seconds, ReadingAfter(kSteps));
    EXPECT_LE(points.size(), Timeline::kMostPoints);
    Tally total;
    for (const Timeline::Point& point : points) total += point.tally;
    EXPECT_EQ(total, Tally{.answers = std::lround(std::min(seconds, 86'400.0) / 2)}) << seconds;
  }
}

TEST(Traffic, HasTheQuantilesOfClientsRequestsSinceAReading) {
  using Seconds = std::chrono::duration<double>;
  RequestMetrics metrics;
  EXPECT_TRUE(std::isnan(metrics.traffic().Quantile(0.5)));
  metrics.Record("GET", "/v1/similar", 500, Seconds(60));
  const Traffic before = metrics.traffic();
  EXPECT_EQ(before.Quantile(0.5), 10);
  for (int i = 0; i < 8; ++i) metrics.Record("GET", "/v1/recommend", 200, Seconds(0.0007));
  for (const int status : {404, 503}) metrics.Record("GET", "/v1/similar", status, Seconds(0.07));
  metrics.Record("GET", "/v1/timeline", 200, Seconds(1));
  const Traffic since = metrics.traffic().Since(before);
  EXPECT_EQ(since.requests(), 10);
  EXPECT_EQ(since.errors, 1);
  EXPECT_DOUBLE_EQ(since.Quantile(0.4), 0.00075);
  EXPECT_DOUBLE_EQ(since.Quantile(0.9), 0.075);
}

}  // namespace
}  // namespace walnut::serve
