// The blend as its users see it, on a catalogue that is larger than its lists of candidates.

#include <algorithm>
#include <cmath>

#include "core/random.h"
#include "kinds.h"

namespace walnut::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kShopItems = 600;
constexpr Settings kShopSettings = {.model = ModelKind::kBlend, .factors = 8, .epochs = 3, .unobserved_weight = 0.1};

std::string ShopItem(int64_t number) { return "i" + std::to_string(number % kShopItems); }

// 150 customers come every ten days. Each time they buy their own staple, the next item of a series, and one at random.
std::vector<Event> ShopEvents() {
  Random random(3);
  std::vector<Event> events;
  for (int user = 0; user < 150; ++user) {
    for (int visit = 0; visit < 10; ++visit) {
      for (const int64_t item : {int64_t{100} + user, int64_t{(user + visit) % 50}, random.Below(kShopItems)}) {
        events.push_back({"u" + std::to_string(user), ShopItem(item), {}, (10 * visit + user % 10) * kDay});
      }
    }
  }
  return events;
}

const Model& Shop() {
  static const Model model = models::Fit(Log::FromEvents(ShopEvents()), kShopSettings);
  return model;
}

TEST(Blend, LearnsAShop) {
  const RankerChoice& choice = Shop().info().ranker.value();
  const auto score_of = [&](std::string_view name) {
    return *std::ranges::find(choice.scores, name, &RankerScore::name);
  };
  ASSERT_EQ(choice.scores.size(), 6);
  EXPECT_GT(score_of(choice.chosen).new_items, 1.2 * score_of("WALS").new_items);
  EXPECT_GT(score_of(choice.chosen).with_repeats, score_of("own items").with_repeats);
  EXPECT_THAT(choice.signals.at(0).name, testing::AnyOf("latest visits", "repeats"));

  int next_is_first = 0;
  int both_are_first = 0;
  for (int user = 0; user < 150; user += 5) {
    const std::string id = "u" + std::to_string(user);
    const std::string next = ShopItem((user + 10) % 50);
    next_is_first += IdsOf(Shop().Recommend(id, {.n = 1})).at(0) == next;
    const Strings mixed = IdsOf(Shop().Recommend(id, {.n = 2, .include_seen = true}));
    both_are_first += std::ranges::is_permutation(mixed, Strings{next, ShopItem(100 + user)});
  }
  EXPECT_GE(next_is_first, 24);  // Of 30.
  EXPECT_GE(both_are_first, 24);

  const Explanation staple = Shop().Explain("u3", "i103");
  EXPECT_EQ(staple.reasons.at(0), "in the history 10 times, last 6 days ago");
  EXPECT_EQ(staple.contributions.at(0).id, "i103");
  EXPECT_THAT(Shop().Explain("u3", "i13").reasons, Contains(HasSubstr("follows")));
}

TEST(Blend, ListsAreFullAndAgreeWithPredictions) {
  const int64_t items = Shop().info().items;
  ASSERT_GT(items, 500);
  for (const bool include_seen : {false, true}) {
    const Ranking all = Shop().Recommend("u7", {.n = 100'000, .include_seen = include_seen});
    ASSERT_EQ(std::ssize(all.items), items - (include_seen ? 0 : std::ssize(SeenBy(Shop(), "u7"))));
    const std::vector<float> predicted = Shop().PredictBatch(Strings(all.items.size(), "u7"), IdsOf(all));
    for (size_t i = 0; i < predicted.size(); ++i) ASSERT_EQ(predicted[i], all.items[i].score);

    // The best of all items are among the candidates, so no item outside them has a wild score.
    const Ranking hundred = Shop().Recommend("u7", {.n = 100, .include_seen = include_seen});
    EXPECT_EQ(hundred.items.at(0), all.items[0]);
    EXPECT_THAT(Shop().Recommend("u7", {.n = 5, .include_seen = include_seen}).items,
                testing::ElementsAreArray(hundred.items.data(), 5));

    const Strings ids = IdsOf(all);
    const Strings worst(ids.end() - 10, ids.end());
    const Strings others(ids.begin(), ids.end() - 10);
    EXPECT_EQ(IdsOf(Shop().Recommend("u7", {.include_seen = include_seen, .only = worst})), worst);
    EXPECT_EQ(IdsOf(Shop().Recommend("u7", {.include_seen = include_seen, .exclude = others})), worst);
  }
}

TEST(Blend, KeepsWalsAloneOnALogTooSmallToLearnFrom) {
  const Log log = LogOf("ann:a ann:b bob:b bob:c cy:a cy:c cy:d dee:d dee:e");
  const Model model = models::Fit(log, kShopSettings);
  Settings wals = kShopSettings;
  wals.model = ModelKind::kWals;
  EXPECT_EQ(model.RecommendAll().scores, models::Fit(log, wals).RecommendAll().scores);
  EXPECT_EQ(model.info().ranker->chosen, "WALS");
  EXPECT_THAT(model.info().ranker->note, HasSubstr("too few"));
}

TEST(Blend, AForgottenUserLeavesEveryPart) {
  const Model model = models::Fit(Log::FromEvents(TasteEvents()),
                                  {.model = ModelKind::kBlend, .factors = 3, .ranker = RankerKind::kLinear});
  const Model with_ann = model.Update(LogOf("ann:i0 ann:i3 ann:i1", 50)).model;
  EXPECT_NE(with_ann.RecommendAll({}, {0, 90}).scores, model.RecommendAll().scores);
  EXPECT_EQ(with_ann.Forget({"ann"}).model.RecommendAll().scores, model.RecommendAll().scores);
}

TEST(Blend, AStoredHistoryKeepsTheValuesOfItsPairs) {
  const Settings settings = {.model = ModelKind::kBlend, .factors = 2, .weighting = Weighting::kLinear};
  const Model model = models::Fit(LogOf("ann:a ann:b ann:a bob:b bob:c"), settings);
  std::vector<float> values;
  for (const models::PastEvent& event : models::HistoryOf(model, 0)) values.push_back(event.value);
  EXPECT_THAT(values, ElementsAre(0, 4, 8));
}

}  // namespace
}  // namespace walnut::test
