// The next-item network by itself: its gradients, its batches, its training and its encoder.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "kernels/dot.h"
#include "models/kinds/sequence/context.h"
#include "models/kinds/sequence/encoder.h"
#include "models/kinds/sequence/schedule.h"
#include "models/kinds/sequence/train.h"
#include "models/sequence_fixtures.h"
#include "support/errors.h"
#include "support/files.h"
#include "walnut/runtime.h"

namespace walnut::models::sequence {
namespace {

using test::Fails;
using test::kEventTypes;
using test::OneBatch;
using test::OwnedHistories;
using testing::ElementsAre;
using testing::FloatNear;

constexpr int64_t kItems = 40;

std::vector<float> Numbers(const Training& training) {
  std::vector<float> all(training.weights.items.elements().begin(), training.weights.items.elements().end());
  for (const auto& [name, layer] : training.weights.layers) {
    all.insert(all.end(), layer.elements().begin(), layer.elements().end());
  }
  for (const Epoch& epoch : training.epochs) all.push_back(static_cast<float>(epoch.loss));
  return all;
}

std::vector<double> ScoresAfter(const Weights& weights, const std::vector<Event>& history,
                                Precision precision = Precision::kInt8) {
  const Encoder encoder(weights, precision);
  State state = encoder.Start();
  for (const Event& event : history) encoder.Advance(state, event);
  std::vector<double> scores(weights.items.view().rows());
  for (size_t item = 0; item < scores.size(); ++item) {
    scores[item] = kernels::Dot(encoder.Query(state), weights.items.Row(item));
  }
  return scores;
}

int64_t BestAfter(const Training& training, const std::vector<Event>& history) {
  const std::vector<double> scores = ScoresAfter(training.weights, history);
  return std::ranges::max_element(scores) - scores.begin();
}

TEST(SequenceNetwork, GradientsMatchFiniteDifferences) {
  for (const int64_t negatives : {9, 4}) {
    OneBatch one({.factors = 6, .items = 9, .histories = 7, .negatives = negatives, .dropout = 0.2});
    Graph& graph = one.network.graph();
    const std::vector<Feed> feeds = one.network.Feeds(one.batch);
    for (const Gradient& gradient : one.network.gradients()) {
      const Tensor derived = graph.Run(feeds, {gradient.Dense()})[0];
      Tensor weights = graph.Run({}, {gradient.source})[0];
      const Value input = graph.Input("", DType::kFloat32);
      const Node assignment = Assign(gradient.source, input);
      const auto loss_at = [&](int64_t index, float value) {
        weights.Flat<float>()[index] = value;
        graph.Run({{input, weights}}, {}, {assignment});
        return graph.Run(feeds, {one.network.loss()})[0].Item<float>();
      };
      for (int64_t index = 0; index < weights.size(); ++index) {
        constexpr float kStep = 0x1p-8F;
        const float value = weights.Flat<float>()[index];
        const float measured = (loss_at(index, value + kStep) - loss_at(index, value - kStep)) / (2 * kStep);
        loss_at(index, value);
        EXPECT_NEAR(derived.Flat<float>()[index], measured, 2e-4) << gradient.source.name() << " at " << index;
      }
    }
  }
}

TEST(SequenceEncoder, GivesTheScoresThatTheGraphTrains) {
  OneBatch one({.factors = 20, .items = kItems, .histories = 3, .negatives = kItems});
  const std::vector<Event> history = {{3, 0, 0}, {7, 2, 90'000'000}, {1, kNoType, 91'000'000}, {3, 1}};
  const Weights weights = one.network.Export(one.biases);
  Batch batch = {Tensor::Vector<int64_t>({3, 7, 1, 3}), Tensor(DType::kFloat32, {4, ContextWidth(one.architecture)}),
                 Tensor::Vector<int64_t>({7, 1, 3, 9}), Tensor(DType::kInt64, {kItems}), Tensor::Scalar<int64_t>(0)};
  batch.items.set_lod({{0, 4}});
  std::iota(batch.candidates.Flat<int64_t>().begin(), batch.candidates.Flat<int64_t>().end(), 0);
  for (int64_t t = 0; t < 4; ++t) {
    WriteContext(one.architecture, history[t], t > 0 ? history[t - 1].time : kNoTime,
                 batch.context.Matrix<float>().Row(t));
  }
  const float trained = one.network.graph().Run(one.network.Feeds(batch), {one.network.loss()})[0].Item<float>();

  for (const auto& [precision, tolerance] : {std::pair(Precision::kFloat, 1e-5), {Precision::kInt8, 1e-2}}) {
    double loss = 0;
    for (int64_t t = 0; t < 4; ++t) {
      const std::vector<double> scores = ScoresAfter(weights, {history.begin(), history.begin() + t + 1}, precision);
      double total = 0;
      for (const double score : scores) total += std::exp(score);
      loss += (std::log(total) - scores[batch.targets.Flat<int64_t>()[t]]) / 4;
    }
    EXPECT_NEAR(loss, trained, tolerance);
  }
}

TEST(SequenceEncoder, SteppingFromSavedStatesEqualsTheWholeHistory) {
  const OneBatch one({.factors = 20, .items = kItems, .histories = 150, .negatives = kItems});
  const Histories histories = one.walks.view();
  for (const Precision precision : {Precision::kInt8, Precision::kFloat}) {
    const Encoder encoder(one.network.Export(one.biases), precision);
    Matrix<float> queries(histories.size(), encoder.width());
    encoder.Encode(histories, queries.view());
    for (int64_t h = 0; h < histories.size(); ++h) {
      State state = encoder.Start();
      for (int64_t event = histories.offsets[h]; event < histories.offsets[h + 1]; ++event) {
        state = {state.hidden, state.last_item, state.last_time, encoder.Start().scratch};
        encoder.Advance(state, histories[event]);
      }
      EXPECT_TRUE(std::ranges::equal(encoder.Query(state), queries.Row(h))) << h;
    }
  }
}

TEST(SequenceEncoder, RefusesWeightsThatDoNotFit) {
  const OneBatch one({.factors = 4, .items = 5, .histories = 3, .negatives = 5});
  Weights weights = one.network.Export(one.biases);
  weights.layers["fc/weights"] = weights.layers["fc/bias"];
  EXPECT_TRUE(Fails([&] { Encoder(weights, Precision::kInt8); }, ErrorCode::kInvalidArgument, {"fc/weights", "4 x 4"}));
}

TEST(SequenceContext, SharesAGapBetweenItsNearestMarks) {
  const auto context = [](Event event, int64_t previous_time) {
    std::vector<float> values(12, -1);
    WriteContext({1, 2, true}, event, previous_time, values);
    return values;
  };
  EXPECT_THAT(context({0, 1, 15'000'000}, 0),
              ElementsAre(0, 1, 0, FloatNear(2 / 3.0F, 1e-6), FloatNear(1 / 3.0F, 1e-6), 0, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(context({0, 0, 5}, 9), ElementsAre(1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(context({0, 2, data::kMaxTime}, data::kMinTime), ElementsAre(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1));
  EXPECT_THAT(context({0, kNoType, 5}, kNoTime), testing::Each(0));
}

TEST(SequenceBatches, HoldEveryTargetOfALongHistoryOnce) {
  OwnedHistories owned = {.offsets = {0, 1, 1, 998, 1000}, .items = std::vector<int32_t>(1000)};
  std::iota(owned.items.begin(), owned.items.end(), 0);
  const CandidateSampler sampler(std::vector<int64_t>(1000, 1), 5);
  const Batches batches(owned.view(), {}, sampler, CutWindows(owned.view(), std::vector{0, 0, 3, 0}, 50), 128, 1);
  std::vector<int> times_met(1000);
  for (int64_t b = 0; b < batches.size(); ++b) {
    const Batch batch = batches[b];
    EXPECT_NEAR(batch.items.size(), 128, 50);
    for (int64_t t = 0; t < batch.items.size(); ++t) {
      EXPECT_EQ(batch.targets.Flat<int64_t>()[t], batch.items.Flat<int64_t>()[t] + 1);
      ++times_met[batch.targets.Flat<int64_t>()[t]];
    }
  }
  for (int item = 0; item < 1000; ++item) EXPECT_EQ(times_met[item], item < 2 || (995 <= item && item < 999) ? 0 : 1);
}

TEST(SequenceBatches, LookAheadByChanceButNeverAtAWithheldEventOrAnotherHistory) {
  constexpr int64_t kLength = 100;
  constexpr int32_t kWithheld = 5;
  OwnedHistories owned = {.items = std::vector<int32_t>(40 * kLength)};
  std::iota(owned.items.begin(), owned.items.end(), 0);
  while (owned.offsets.back() < std::ssize(owned.items)) owned.offsets.push_back(owned.offsets.back() + kLength);
  const CandidateSampler sampler(std::vector<int64_t>(owned.items.size(), 1), 5);
  const std::vector<Window> windows = CutWindows(owned.view(), std::vector<int32_t>(40, kWithheld), 30);
  const Batch batch = Batches(owned.view(), {}, sampler, windows, 1 << 20, 1, 0.4)[0];
  std::vector<double> shares(kLength);  // By the distance to the target.
  for (int64_t t = 0; t < batch.items.size(); ++t) {
    const int64_t item = batch.items.Flat<int64_t>()[t];
    const int64_t target = batch.targets.Flat<int64_t>()[t];
    ASSERT_GT(target, item);
    ASSERT_LT(target, item - item % kLength + kLength - kWithheld);
    shares[target - item] += 1 / static_cast<double>(batch.items.size());
  }
  EXPECT_NEAR(shares[1], 0.6, 0.03);
  EXPECT_NEAR(shares[2], 0.24, 0.03);
}

TEST(SequenceBatches, DrawEachCandidateAsOftenAsItsChanceSays) {
  const std::vector<int64_t> counts = {0, 100'000, 3, 900, 0, 50, 20, 1};
  const CandidateSampler sampler(counts, 3);
  constexpr int kDraws = 4000;
  std::vector<double> shares(counts.size());
  Random random(1);
  for (int draw = 0; draw < kDraws; ++draw) {
    const Tensor drawn = sampler.Draw(random);
    ASSERT_EQ(drawn.size(), 3);
    for (const int64_t item : drawn.Flat<int64_t>()) shares[item] += 1.0 / kDraws;
  }
  EXPECT_EQ(sampler.Chance(1), 1);
  for (size_t item = 0; item < counts.size(); ++item) EXPECT_NEAR(shares[item], sampler.Chance(item), 0.02) << item;
}

TEST(SequenceTraining, LooksPastTheLastEventWhateverElseIsInTheBatch) {
  for (const int64_t others : {0, 30}) {
    OwnedHistories owned;
    owned.Add({{0}, {1}, {2}});
    for (int32_t h = 0; h < others; ++h) owned.Add(std::vector<Event>(h % 4, {5 + h % 3}));
    owned.Add({{3}, {1}, {4}});
    const Training training = Train(owned.view(), 8, 0, {});
    EXPECT_EQ(BestAfter(training, {{0}, {1}}), 2);
    EXPECT_EQ(BestAfter(training, {{3}, {1}}), 4);
  }
}

TEST(SequenceTraining, LearnsFromTypesAndGaps) {
  constexpr int64_t kMinute = 60'000'000, kWeek = 7 * data::kMicrosPerDay;
  const std::vector<std::vector<Event>> cases = {{{0, 0, 0}, {1, 0, kMinute}, {2, 0, kWeek}},
                                                 {{0, 0, 0}, {1, 1, kMinute}, {3, 0, kWeek}},
                                                 {{0, 0, 0}, {1, 0, kWeek}, {4, 0, kWeek}}};
  OwnedHistories owned;
  for (const auto& history : cases) owned.Add(history);
  const Training training = Train(owned.view(), 5, 2, {});
  for (const auto& history : cases) EXPECT_EQ(BestAfter(training, {history[0], history[1]}), history[2].item);
}

TEST(SequenceTraining, SampledSoftmaxFindsTheTrueProbabilities) {
  OwnedHistories owned;  // The rare items 0 and 1 follow 22 as often as the popular 2 does.
  for (int32_t h = 0; h < 60; ++h) owned.Add({{22}, {h % 3}});
  for (int32_t h = 0; h < 400; ++h) owned.Add({{23}, {h % 2 == 0 ? 2 : 3 + h / 2 % 19}});
  const Training training =
      Train(owned.view(), 24, 0,
            {.factors = 8, .epochs = 150, .learning_rate = 0.01, .dropout = 0, .batch_size = 128, .negatives = 8});
  ASSERT_EQ(training.settings.softmax, Softmax::kSampled);
  const std::vector<double> scores = ScoresAfter(training.weights, {{22}});
  EXPECT_NEAR(scores[0], scores[2], 0.4);
  EXPECT_NEAR(scores[1], scores[2], 0.4);
}

TEST(SequenceTraining, WithNothingToLearnRanksByCounts) {
  OwnedHistories owned;
  for (const int32_t item : {0, 2, 2, 1}) owned.Add({{item}});
  const Training training = Train(owned.view(), 3, 0, {});
  EXPECT_THAT(training.epochs, testing::IsEmpty());
  EXPECT_EQ(BestAfter(training, {}), 2);
  EXPECT_EQ(BestAfter(training, {{0}}), 2);
}

TEST(SequenceSchedule, SearchesWhileTheScoreRisesAndThenCloses) {
  const Schedule schedule({.batch_size = 2048}, 1'000'000, true);
  std::vector<Epoch> done;
  for (const double ndcg : {0.1, 0.3, 0.2, 0.4, 0.4, 0.3}) {
    ASSERT_TRUE(schedule.IsSearching(done));
    EXPECT_EQ(schedule.RateAt(done, 0.5), 1);
    done.push_back({.held_out = HeldOutScore{0, ndcg}});
  }
  for (const double rate : {0.75, 0.25}) {
    ASSERT_FALSE(schedule.IsSearching(done) || schedule.IsOver(done));
    EXPECT_EQ(schedule.RateAt(done, 0.5), rate);
    done.emplace_back();
  }
  EXPECT_TRUE(schedule.IsOver(done));
}

TEST(SequenceSchedule, OnlyASmallLogOfLongHistoriesGetsItsOwnRecipe) {
  const TrainSettings dense = Chosen({}, {.targets = 80'000, .histories = 500, .items = 8000});
  EXPECT_EQ(dense.recipe, Recipe::kSmallDense);
  EXPECT_EQ(dense.softmax, Softmax::kSampled);
  EXPECT_GT(dense.look_ahead, 0);
  EXPECT_EQ(dense.stops_early, false);
  for (const LogShape& shape : {LogShape{150'000, 22'000, 12'000}, {1'000'000, 6000, 4000}}) {
    const TrainSettings general = Chosen({}, shape);
    EXPECT_EQ(general.recipe, Recipe::kGeneral);
    EXPECT_EQ(general.look_ahead, 0);
    EXPECT_EQ(general.stops_early, true);
    EXPECT_GT(general.batch_size, dense.batch_size);
  }
}

TEST(SequenceTraining, ACheckpointGoesOnByTheRecipeThatBeganIt) {
  OwnedHistories owned;
  for (int32_t h = 0; h < 3; ++h) {
    std::vector<Event> history(20);
    for (int32_t i = 0; i < 20; ++i) history[i].item = (h + i) % 7;
    owned.Add(history);
  }
  const test::TempFolder folder;
  std::vector<std::vector<float>> results;
  for (const Recipe recipe : {Recipe::kGeneral, Recipe::kSmallDense}) {
    const Checkpoints often = {.path = folder / "checkpoint", .every_seconds = 0};
    results.push_back(Numbers(Train(owned.view(), 7, 0, {.factors = 4, .epochs = 2, .recipe = recipe}, often)));
    const Training resumed =
        Train(owned.view(), 7, 0, {.factors = 4, .epochs = 2}, {.path = often.path, .resume = true});
    EXPECT_EQ(resumed.settings.recipe, recipe);
    EXPECT_TRUE(Numbers(resumed) == results.back());
  }
  EXPECT_FALSE(results[0] == results[1]);
}

class SequenceRuns : public testing::Test {
 protected:
  Training Run(const Checkpoints& checkpoints = {}) const {
    return Train(walks_.view(), kItems, kEventTypes, settings_, checkpoints);
  }

  const OwnedHistories walks_ = test::Walks(300, kItems);
  TrainSettings settings_ = {.factors = 12, .learning_rate = 0.02, .negatives = 10};
  const test::TempFolder folder_;
};

TEST_F(SequenceRuns, StopsEarlyOnHeldOutEvents) {
  const Training training = Run();
  ASSERT_GE(training.held_out_events, 100);
  EXPECT_LT(training.epochs.size(), 100);
  EXPECT_GT(training.epochs[8].held_out.value_or(HeldOutScore()).hit_rate, 0.7);
  EXPECT_FALSE(training.epochs.back().held_out);
  EXPECT_EQ(BestAfter(training, {{4}, {5}}), 6);
}

TEST_F(SequenceRuns, DependOnTheSeedAndNotOnTheThreads) {
  settings_ = {.factors = 48, .epochs = 2, .batch_size = 4096, .negatives = 10};
  const auto on = [&](int threads) {
    const RunScope scope({.threads = threads});
    return Numbers(Run());
  };
  const std::vector<float> alone = on(1);
  EXPECT_TRUE(on(2) == alone && on(8) == alone);
  settings_.seed = 1;
  EXPECT_FALSE(on(1) == alone);
}

TEST_F(SequenceRuns, ResumeToTheSameResultHoweverOftenTheyAreCancelled) {
  settings_.batch_size = 256;
  const Training unbroken = Run();
  const std::filesystem::path file = folder_ / "checkpoint";
  std::optional<Training> resumed;
  int runs = 0;
  for (; !resumed; ++runs) {
    // Reports are 50 ms apart, so a slow first one brings on the second after a single step.
    const RunScope scope({.progress = [&, first = true](const Progress&) mutable {
      if (first && runs < 7) std::this_thread::sleep_for(std::chrono::milliseconds(51));
      return std::exchange(first, false) || runs >= 7;
    }});
    try {
      resumed = Run({.path = file, .resume = runs > 0});
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::kCancelled) << error.what();
    }
  }
  EXPECT_EQ(runs, 8);
  EXPECT_TRUE(Numbers(*resumed) == Numbers(unbroken));
}

TEST_F(SequenceRuns, ResumeOnlyTheirOwnCheckpoints) {
  settings_.epochs = 2;
  settings_.batch_size = 4096;
  const Checkpoints resume = {.path = folder_ / "checkpoint", .resume = true};
  EXPECT_TRUE(Fails([&] { Run(resume); }, ErrorCode::kNotFound, {"no checkpoint"}));
  const Training first = Run({.path = resume.path, .every_seconds = 0});
  EXPECT_TRUE(Numbers(Run(resume)) == Numbers(first));
  const auto on_other_log = [&] { Train(walks_.view().Slice(0, 299), kItems, kEventTypes, settings_, resume); };
  EXPECT_TRUE(Fails(on_other_log, ErrorCode::kFailedPrecondition, {"another log"}));
  settings_.factors = 5;
  EXPECT_TRUE(Fails([&] { Run(resume); }, ErrorCode::kFailedPrecondition, {"other settings"}));
}

TEST_F(SequenceRuns, NameTheStepThatOverflows) {
  for (const double rate : {1e3, 1e20, 1e300}) {
    settings_.learning_rate = rate;
    EXPECT_TRUE(Fails([&] { Run(); }, ErrorCode::kInvalidArgument, {"overflowed at step 2 ", "learning rate"}));
  }
}

TEST_F(SequenceRuns, RefuseBadSettings) {
  for (const auto& [settings, name] : {std::pair(TrainSettings{.factors = 0}, "factors"),
                                       {{.epochs = -1}, "epochs"},
                                       {{.learning_rate = NAN}, "learning rate"},
                                       {{.dropout = 1}, "dropout"},
                                       {{.history_length = 0}, "history length"},
                                       {{.batch_size = -1}, "batch size"},
                                       {{.negatives = -1}, "negatives"}}) {
    settings_ = settings;
    EXPECT_TRUE(Fails([&] { Run(); }, ErrorCode::kInvalidArgument, {name}));
  }
  EXPECT_TRUE(
      Fails([&] { Train(walks_.view(), int64_t{1} << 31, 0, {.factors = 4096}); }, ErrorCode::kResourceExhausted));
}

}  // namespace
}  // namespace walnut::models::sequence
