// The blend's insides: its hold-outs, its signals and its ranker.

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "kinds.h"
#include "models/kinds/blend/evidence.h"
#include "models/kinds/blend/train_ranker.h"
#include "models/kinds/list.h"
#include "support/matrices.h"

namespace walnut::test {
namespace {

namespace blend = models::blend;
using blend::Signal;
using blend::Timing;

models::ModelData UnfittedBlend(const std::vector<Event>& events) {
  const Settings settings = {.model = ModelKind::kBlend, .factors = 4, .epochs = 3};
  return models::Unfitted(models::Prepare(Log::FromEvents(events), settings), settings, 0);
}

// Each of 60 users has 10 events, with `items` distinct items. `time_of` takes the user and the event's position.
std::vector<Event> TenEach(int items, const std::function<std::optional<int64_t>(int, int)>& time_of) {
  std::vector<Event> events;
  for (int user = 0; user < 60; ++user) {
    for (int i = 0; i < 10; ++i) {
      events.push_back({std::to_string(user), std::to_string((user + i % items) % 25), {}, time_of(user, i)});
    }
  }
  return events;
}

TEST(BlendHoldOut, FindsWhatTheTimesCanTell) {
  const auto traits_of = [](const std::vector<Event>& events) {
    const blend::Traits traits = blend::HoldOut(UnfittedBlend(events), 0).traits();
    return std::tuple(traits.timing, traits.has_baskets, traits.has_repeats);
  };
  EXPECT_EQ(traits_of(TenEach(10, [](int user, int i) { return i * kDay + user; })),
            std::tuple(Timing::kDates, false, false));
  EXPECT_EQ(traits_of(TenEach(4, [](int, int i) { return i / 2 * kDay; })), std::tuple(Timing::kDates, true, true));
  EXPECT_EQ(traits_of(TenEach(4, [](int, int) { return std::nullopt; })), std::tuple(Timing::kNone, false, true));
  // Users who never come back have only an order, and those with one visit not even that.
  EXPECT_EQ(traits_of(TenEach(10, [](int user, int i) { return user * kDay + i; })),
            std::tuple(Timing::kPositions, false, false));
  EXPECT_EQ(traits_of(TenEach(10, [](int user, int) { return user * kDay; })), std::tuple(Timing::kNone, false, false));
}

TEST(BlendHoldOut, AWindowsPartsKnowNothingOfItOrOfWhatComesLater) {
  const models::ModelData dated = UnfittedBlend(TenEach(10, [](int, int i) { return i * kDay; }));
  const blend::HoldOut by_date(dated, 0);
  ASSERT_EQ(by_date.windows(), 3);
  for (int window = 0; window < 3; ++window) {
    const models::ModelData known = by_date.Known(window);
    EXPECT_EQ(known.pairs.size(), 60 * (7 + window));
    EXPECT_EQ(known.timelines.items.size(), 60 * (7 + window));
    EXPECT_EQ(known.pairs.latest_time, (6 + window) * kDay);
    EXPECT_THAT(by_date.targets(window).at(0).items, testing::ElementsAre(7 + window));
  }

  const models::ModelData undated = UnfittedBlend(TenEach(10, [](int, int) { return std::nullopt; }));
  const blend::HoldOut at_random(undated, 0);
  const models::ModelData known = at_random.Known(1);
  int64_t held_out = 0;
  for (const auto& [user, items] : at_random.targets(1)) {
    held_out += std::ssize(items);
    for (const int32_t item : items) EXPECT_FALSE(std::ranges::binary_search(known.pairs.ItemsOf(user), item));
  }
  EXPECT_EQ(known.pairs.size() + held_out, 600);
  EXPECT_NEAR(held_out, 60, 25);
}

// Ann has tea on days 0, 10 and 30, and jam on day 10. The log ends on day 40.
class BlendSignalsTest : public testing::Test {
 protected:
  static std::vector<Event> Events() {
    std::vector<Event> events;
    for (const auto& [user, item, day] : std::vector<std::tuple<std::string, std::string, int>>{{"ann", "tea", 0},
                                                                                                {"ann", "tea", 10},
                                                                                                {"ann", "jam", 10},
                                                                                                {"ann", "tea", 30},
                                                                                                {"bob", "tea", 5},
                                                                                                {"bob", "bun", 6},
                                                                                                {"bob", "cup", 40},
                                                                                                {"cy", "jam", 20},
                                                                                                {"cy", "bun", 21},
                                                                                                {"dee", "cup", 32}}) {
      events.push_back({user, item, {}, day * kDay});
    }
    return events;
  }

  float Of(Signal signal, std::string_view item) const {
    const int32_t row = model_.items.Find(item);
    return blend::Evidence(model_, parts_, profile_).Measure({&row, 1})[signal][0];
  }

  double Link(std::string_view from, std::string_view to) const {
    return parts_.item_neighbours.links.Of(model_.items.Find(from)).WeightTo(model_.items.Find(to));
  }

  std::span<const float> FactorsOf(std::string_view item) const {
    return parts_.item_factors().Row(model_.items.Find(item));
  }

  const models::ModelData model_ = UnfittedBlend(Events());
  const blend::Parts parts_ =
      blend::Parts::Complete(model_, {.timing = Timing::kDates, .span = 64.0 * kDay, .has_repeats = true},
                             models::WalsKind().fit(model_, model_.settings(), {}).scorer,
                             models::neighbours::ItemNeighbours::Fit(model_.pairs));
  const blend::Profile profile_ = parts_.ProfileOfUser(model_, 0);
};

TEST_F(BlendSignalsTest, ThoseOfTheNeighbours) {
  const double boost = std::pow(2, 0.25);  // Every item has two users.
  const double tea = Link("tea", "bun");
  const double jam = Link("jam", "bun");
  ASSERT_GT(jam, tea);
  EXPECT_NEAR(Of(Signal::kVotes, "bun"), boost * (tea + jam) / 2, 1e-6);
  EXPECT_NEAR(Of(Signal::kRecentVotes, "bun"), boost * (tea + jam / 2) / 1.5, 1e-6);
  EXPECT_NEAR(Of(Signal::kFadedVotes, "bun"), boost * (tea + jam / 32) / (1 + 1.0 / 32), 1e-6);
  EXPECT_NEAR(Of(Signal::kStrongestVote, "bun"), jam / boost, 1e-6);
  EXPECT_EQ(Of(Signal::kVoters, "bun"), 2);
  EXPECT_NEAR(Of(Signal::kBackLinks, "bun"), tea + jam, 1e-6);
  EXPECT_NEAR(Of(Signal::kTwoHops, "cup"), Link("cup", "bun") * (tea + jam) / 2, 1e-6);

  // Bob and Cy share one item each with Ann, and weigh as 1/3 and 1/2. Ann is not her own neighbour.
  EXPECT_NEAR(Of(Signal::kPeers, "bun"), 1, 1e-4);
  EXPECT_NEAR(Of(Signal::kPeers, "cup"), 0.4, 1e-4);
  EXPECT_NEAR(Of(Signal::kPeerHops, "cup"), Link("cup", "bun"), 1e-4);

  // A bun has directly followed both tea and jam, and a cup came two visits after tea.
  EXPECT_NEAR(Of(Signal::kTransitions, "bun"), 0.5 + 0.5 / 2, 1e-4);
  EXPECT_NEAR(Of(Signal::kTransitions, "cup"), 0.25, 1e-4);
}

TEST_F(BlendSignalsTest, ThoseOfTimeAndRepeats) {
  const std::map<Signal, double> tea = {{Signal::kSeen, 1},
                                        {Signal::kTimesSeen, 3},
                                        {Signal::kShareOfVisits, 0.75},
                                        {Signal::kRecentTimesSeen, 1 + std::sqrt(0.5) + 0.5},
                                        {Signal::kDatedTimesSeen, std::exp2(-1.25) + std::exp2(-3.75) + std::exp2(-5)},
                                        {Signal::kVisitsSince, 0},
                                        {Signal::kTimeSince, 10.0 / 64},
                                        {Signal::kOverdue, 10.0 / 15},
                                        {Signal::kUsers, 2},
                                        {Signal::kRepeatRate, (2 + 50 * 2.0 / 7) / (4 + 50)},
                                        {Signal::kHistoryLength, 2},
                                        {Signal::kVisits, 3},
                                        {Signal::kIdleTime, 10.0 / 64},
                                        {Signal::kRepeatShare, 0.5}};
  for (const auto& [signal, value] : tea) EXPECT_NEAR(Of(signal, "tea"), value, 1e-6) << DefOf(signal).name;
  EXPECT_EQ(Of(Signal::kVisitsSince, "jam"), 1);
  for (const Signal signal : SignalsFor(parts_.traits)) {
    EXPECT_TRUE(DefOf(signal).group != blend::Group::kRepeats || Of(signal, "bun") == 0) << DefOf(signal).name;
  }

  double all_pairs = 0;
  for (const int age : {10, 30, 35, 34, 0, 20, 19, 8}) all_pairs += std::exp2(-age / 8.0);
  EXPECT_NEAR(Of(Signal::kSlowTrend, "cup"), 4 * 1.5 / all_pairs, 1e-5);
}

TEST_F(BlendSignalsTest, ThoseOfTheFactors) {
  const auto cosine = [](auto a, auto b) { return PlainDot(a, b) / std::sqrt(PlainDot(a, a) * PlainDot(b, b)); };
  const std::span<const float> ann = parts_.wals->factors(models::Side::kUsers)->Row(0);
  double squares = 0;
  for (const char* item : {"tea", "jam", "bun", "cup"}) squares += std::pow(PlainDot(ann, FactorsOf(item)), 2);
  const double score = PlainDot(ann, FactorsOf("jam"));
  const double tea = cosine(FactorsOf("tea"), FactorsOf("jam"));
  EXPECT_NEAR(Of(Signal::kFactorScore, "jam"), score, 1e-5);
  EXPECT_NEAR(Of(Signal::kRelativeScore, "jam"), score / std::sqrt(squares / 200), 1e-3);
  EXPECT_NEAR(Of(Signal::kCosine, "jam"), cosine(ann, FactorsOf("jam")), 1e-5);
  EXPECT_NEAR(Of(Signal::kMeanCosine, "jam"), (tea + 1) / 2, 1e-5);
  EXPECT_NEAR(Of(Signal::kRecentCosine, "jam"), (tea + 0.5) / 1.5, 1e-5);
}

// A damaged file may have an event after its latest time. An infinite trend would then be saved, and never load again.
TEST(BlendFading, NothingGrows) {
  EXPECT_EQ(blend::Faded(6, 3), 0.25F);
  EXPECT_EQ(blend::Faded(-1e9, 3), 1);
}

// In each list of four, the wanted item is the one whose first signal is nearest to the second, which all share.
TEST(BlendRanker, TheNetworkLearnsWhatNoLinearRankerCan) {
  const std::vector<Signal> signals = {Signal::kCosine, Signal::kMainstream};
  std::vector<blend::Example> examples;
  for (int32_t list = 0; list < 640; ++list) {
    const blend::PackedSignal item = {.lowest = 0, .step = 1, .steps = {0, 1, 2, 3}};
    const blend::PackedSignal user = {.lowest = static_cast<float>(list % 4)};
    examples.push_back({.size = 4, .signals = {item, user}, .hits = {list % 4}, .held_out = 1, .held_out_new = 1});
  }
  std::vector<blend::ExampleView> lists(examples.size());
  for (size_t i = 0; i < lists.size(); ++i) lists[i].example = &examples[i];

  const auto right_answers = [&](const std::vector<int64_t>& hidden_widths) {
    const blend::Ranker ranker = TrainRanker(lists, signals, hidden_widths, 1);
    int right = 0;
    for (int wanted = 0; wanted < 4; ++wanted) {
      blend::SignalValues values(4);
      for (size_t i = 0; i < signals.size(); ++i) examples[wanted].signals[i].Unpack(0, values[signals[i]]);
      std::vector<float> scores(4);
      ranker.Score(values, scores);
      right += std::ranges::max_element(scores) - scores.begin() == wanted;
    }
    return right;
  };
  EXPECT_EQ(right_answers({32, 16}), 4);
  EXPECT_EQ(right_answers({}), 1);
}

}  // namespace
}  // namespace walnut::test
