#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <string>
#include <vector>

#include "core/random.h"
#include "support/files.h"
#include "walnut/recommender.h"
#include "walnut/sample.h"

namespace walnut {
namespace {

using testing::HasSubstr;

constexpr int64_t kMicrosPerDay = 86'400'000'000;

Log SampleLog(double drift, const ReadOptions& options = {}) {
  std::ostringstream text;
  WriteSample(text, {.users = 500, .items = 300, .events = 15'000, .drift = drift});
  const test::TempFolder folder;
  return ReadLog(folder.Write("log.csv", text.str()), options);
}

// 300 users with 20 events each. `event` is given the user's number and the event's.
template <typename MakeEvent>
Log MadeLog(const MakeEvent& event) {
  std::vector<Event> events;
  for (int user = 0; user < 300; ++user) {
    for (int i = 0; i < 20; ++i) {
      events.push_back(event(user, i));
      events.back().user = std::to_string(user);
    }
  }
  return Log::FromEvents(events);
}

// One of the 30 items of the user's group.
std::string LikedItem(int user, Random& random) { return std::to_string(user % 5 * 30 + random.Below(30)); }

double Ndcg(const Model& model, const Log& test) { return Evaluate(model, test).scores.ndcg.value; }

TEST(Tuning, BeatsTheFixedDefaultsOnEventsThatItNeverSaw) {
  const Split split = SplitLog(SampleLog(0));
  TrainingRecord record;
  const Model tuned = Train(split.train, {}, &record);
  EXPECT_GT(Ndcg(tuned, split.test), 1.1 * Ndcg(Train(split.train, {.tune = false}), split.test));
  EXPECT_TRUE(record.tuning.beats_baseline);
  EXPECT_EQ(tuned.info().settings.half_life_seconds, 0);
  EXPECT_THAT(record.tuning.note, HasSubstr("the latest"));
  EXPECT_EQ(record.epoch_seconds.size(), tuned.info().settings.epochs);
}

TEST(Tuning, FadesOldEventsWhenTastesDrift) {
  const Split split = SplitLog(SampleLog(4), {.test_fraction = 0.1});
  const Model fading = Train(split.train);
  EXPECT_GT(fading.info().settings.half_life_seconds, 0);
  EXPECT_GT(Ndcg(fading, split.test), 1.1 * Ndcg(Train(split.train, {.half_life_seconds = 0}), split.test));
}

TEST(Tuning, WeighsByValueWhenSmallValuesAreNoise) {
  Random random(1);
  const Log log = MadeLog([&](int user, int i) {
    return i < 6 ? Event{.item = LikedItem(user, random), .value = 30}
                 : Event{.item = std::to_string(random.Below(150)), .value = 1};
  });
  EXPECT_NE(Train(log).info().settings.weighting, Weighting::kBinary);
}

TEST(Tuning, FindsNoLeadInNoise) {
  Random random(2);
  TrainingRecord record;
  Train(MadeLog([&](int, int) { return Event{.item = std::to_string(random.Below(150))}; }), {}, &record);
  EXPECT_FALSE(record.tuning.trials.empty());
  EXPECT_FALSE(record.tuning.beats_baseline);
}

TEST(Tuning, DoesNotTakePositionsOrOneMomentForAClock) {
  Random random(3);
  const Log positions = MadeLog([&](int user, int i) {
    return Event{.item = LikedItem(user, random), .time = (user == 0 ? 100 * i : i) * kMicrosPerDay};
  });
  const Log one_moment = MadeLog([&](int user, int) { return Event{.item = LikedItem(user, random), .time = 7}; });
  for (const Log& log : {positions, one_moment}) {
    TrainingRecord record;
    EXPECT_EQ(Train(log, {.effort = Effort::kQuick}, &record).info().settings.half_life_seconds, 0);
    EXPECT_THAT(record.tuning.note, HasSubstr("a random"));
    EXPECT_TRUE(record.tuning.beats_baseline);
  }
}

TEST(Tuning, GivesOneModelOnAnyThreadsWhichItsSettingsRepeat) {
  const Log log = SampleLog(4);
  const auto train = [&](int threads) {
    const RunScope scope({.threads = threads});
    return Train(log, {.effort = Effort::kQuick});
  };
  const Model model = train(1);
  EXPECT_EQ(train(8).ToBytes(), model.ToBytes());
  EXPECT_EQ(Train(log, {.settings_from = model.info().settings}).ToBytes(), model.ToBytes());
}

TEST(Tuning, KeepsWhatWasGiven) {
  const Log log = SampleLog(4);
  TrainingRecord record;
  const TrainOptions options = {
      .factors = 12, .epochs = 3, .regularization = 0.0123, .half_life_seconds = 0, .effort = Effort::kQuick};
  std::vector<Settings> used = {Train(log, options, &record).info().settings};
  EXPECT_EQ(used.front().epochs, 3);
  ASSERT_GT(record.tuning.trials.size(), 2);
  for (const Trial& trial : record.tuning.trials) used.push_back(trial.settings);
  for (const Settings& settings : used) {
    EXPECT_EQ(settings.factors, 12);
    EXPECT_EQ(settings.regularization, 0.0123);
    EXPECT_EQ(settings.half_life_seconds, 0);
  }
  const Settings earlier = used.front();
  EXPECT_EQ(Train(log, {.factors = 5, .settings_from = earlier}).info().settings.factors, 5);
}

TEST(Tuning, SaysWhyItTriedNothing) {
  const Log tiny = Log::FromEvents(std::vector<Event>{{"a", "x"}, {"a", "y"}, {"b", "x"}});
  const TrainOptions all = {.factors = 4, .epochs = 2, .regularization = 1, .unobserved_weight = 1};
  for (const auto& [options, reason] : {std::pair(TrainOptions(), "too small"), std::pair(all, "was given")}) {
    TrainingRecord record;
    Train(tiny, options, &record);
    EXPECT_TRUE(record.tuning.trials.empty());
    EXPECT_THAT(record.tuning.note, HasSubstr(reason));
  }
  EXPECT_EQ(Train(tiny).info().settings, Settings());
}

TEST(Tuning, LowersTheErrorOfRatings) {
  Random random(4);
  const Log log = MadeLog([&](int user, int) {
    const int64_t item = random.Below(40);
    return Event{.item = std::to_string(item), .value = (item % 2 == user % 2 ? 4.0F : 2.0F) + 0.3F * random.Normal()};
  });
  TrainingRecord record;
  Train(log, {.feedback = Feedback::kExplicit, .effort = Effort::kQuick}, &record);
  EXPECT_EQ(record.tuning.metric, "RMSE");
  EXPECT_LT(record.tuning.trials[record.tuning.best_trial].score, 0.5);
  EXPECT_GT(record.tuning.baseline_score, 0.95);
}

}  // namespace
}  // namespace walnut
