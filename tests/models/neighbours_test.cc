#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "core/random.h"
#include "kinds.h"
#include "models/kinds/neighbours/best_rows.h"
#include "models/kinds/neighbours/item_neighbours.h"

namespace walnut::test {
namespace {

using models::neighbours::kWeightUnit;

Model NeighboursOf(const Log& log) { return models::Fit(log, {.model = ModelKind::kNeighbours}); }

// The documented model, dense and in float64.
class PlainNeighbours {
 public:
  explicit PlainNeighbours(const Model& model)
      : model_(model), users_(model.info().items), sums_(model.info().items, model.info().items, 0) {
    for (int64_t user = 0; user < model.info().users; ++user) {
      const double weight = std::pow(model.SeenItems(user).size(), -0.5);
      for (const int32_t i : model.SeenItems(user)) {
        ++users_[i];
        mean_weight_ += weight / static_cast<double>(model.info().pairs);
        for (const int32_t j : model.SeenItems(user)) sums_(i, j) += i == j ? 0 : weight;
      }
    }
  }

  double Link(int32_t i, int32_t j) const { return sums_(i, j) / mean_weight_ / std::sqrt(users_[i] * users_[j]); }

  double Score(int64_t user, int32_t item) const {
    double votes = 0;
    double total = 0;
    for (const int32_t own : model_.SeenItems(user)) {
      votes += std::pow(users_[own], -0.25) * Link(own, item);
      total += std::pow(users_[own], -0.25);
    }
    return std::pow(users_[item], 0.25) * votes / total;
  }

 private:
  const Model& model_;
  std::vector<double> users_;
  Matrix<double> sums_;
  double mean_weight_ = 0;
};

TEST(Neighbours, LinksAndScoresAreTheDocumentedOnes) {
  const Model model = NeighboursOf(Log::FromEvents(TasteEvents()));
  const PlainNeighbours plain(model);
  const Ranking similar = model.Similar("i5", {.n = 100});
  ASSERT_GT(similar.items.size(), 50);
  for (const Scored& other : similar.items) {
    EXPECT_NEAR(other.score, plain.Link(*model.FindItem("i5"), other.row), kWeightUnit);
  }
  for (const Scored& item : model.Recommend("u7", {.n = 100, .include_seen = true}).items) {
    EXPECT_NEAR(item.score, plain.Score(*model.FindUser("u7"), item.row), 2 * kWeightUnit);
  }
}

TEST(Neighbours, ItemsWithoutAVoteFollowInOrderOfPopularity) {
  const Model model = NeighboursOf(LogOf("ann:a bob:a bob:b cy:rare cy:top dee:top"));
  EXPECT_THAT(IdsOf(model.Recommend("ann")), testing::ElementsAre("b", "top", "rare"));
  EXPECT_THAT(IdsOf(model.Similar("a")), testing::ElementsAre("b"));
  EXPECT_FLOAT_EQ(model.SimilarUsers("ann").items.at(0).score, 1 / std::sqrt(2.0F));
  EXPECT_EQ(model.Explain("ann", "top").score, model.Predict("ann", "top"));
}

TEST(Neighbours, AForgottenUserLeavesNoLink) {
  const Model model = NeighboursOf(LogOf("ann:a ann:b bob:b bob:c cy:a"));
  EXPECT_THAT(IdsOf(model.Similar("b")), testing::UnorderedElementsAre("a", "c"));
  EXPECT_THAT(IdsOf(model.Forget({"ann"}).model.Similar("b")), testing::ElementsAre("c"));
}

TEST(Neighbours, AUserWhoHasEverythingAddsOnlyTheLinksOfTheirLatestItems) {
  std::vector<Event> events(2000);
  for (int item = 0; item < 2000; ++item) events[item] = {"whale", std::to_string(item), {}, item * kDay};
  const Model model = NeighboursOf(Log::FromEvents(events));
  const Rankings similar = model.SimilarAll({.n = 2000});
  EXPECT_EQ(similar.rows.size(), 300 * 16);
  EXPECT_GE(std::ranges::min(similar.rows), 1700);
}

TEST(SparseMap, AgreesWithAMapAndStartsEmptyWhateverCameBefore) {
  Random random(1);
  for (const int64_t rows : {1000, 10, 5000, 1}) {
    SparseMap<float> sums(rows);
    const SparseMap<float> untouched(rows);
    std::map<int32_t, float> expected;
    for (int i = 0; i < 700; ++i) {
      const auto row = static_cast<int32_t>(random.Below(rows));
      EXPECT_EQ(sums[row] += 2, expected[row] += 2);
    }
    EXPECT_EQ(sums.size(), expected.size());
    for (int32_t row = 0; row < rows; ++row) {
      ASSERT_EQ(sums.Has(row), expected.contains(row));
      ASSERT_EQ(sums.Get(row), expected.contains(row) ? expected[row] : 0);
      ASSERT_FALSE(untouched.Has(row));
    }
  }
}

TEST(BestRows, KeepsWhatASortWouldAmongThePositiveScores) {
  Random random(2);
  for (const int64_t count : {1, 7, 500}) {
    models::neighbours::BestRows best(count);
    models::ItemList all;
    for (int32_t i = 0; i < 300; ++i) {
      const kernels::ScoredItem row = {i * 7 % 300, static_cast<float>(random.Below(20) - 4)};
      best.Offer(row.item, row.score);
      if (row.score > 0) all.push_back(row);
    }
    std::ranges::sort(all, {}, [](kernels::ScoredItem row) { return std::pair(-row.score, row.item); });
    all.resize(std::min(count, std::ssize(all)));
    EXPECT_THAT(std::move(best).Take(), testing::UnorderedElementsAreArray(all));
  }
}

}  // namespace
}  // namespace walnut::test
