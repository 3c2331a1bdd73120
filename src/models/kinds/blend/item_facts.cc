#include "models/kinds/blend/item_facts.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "core/sparse_map.h"
#include "models/kinds/blend/past.h"
#include "models/popularity.h"

namespace walnut::models::blend {
namespace {

constexpr int kFactCount = static_cast<int>(Fact::kInverseNorm) + 1;
constexpr std::array kTrendFacts = {Fact::kSlowTrend, Fact::kTrend, Fact::kFastTrend};
constexpr std::array kTrendSpans = {1.0 / 8, 1.0 / 32, 1.0 / 128};  // Half-lives as shares of the log's span.
constexpr std::array kTrendVisits = {4.0, 1.5, 0.3};                // Half-lives where there are no dates.

// An item's repeat rate starts from this many visits at the rate of all items.
constexpr double kPriorVisits = 50;

struct ItemTotals {
  std::array<double, kTrendFacts.size()> trends = {};
  double repeats = 0;
  double chances = 0;  // The visits that came after a user's first with the item.
};

// Adds one user's timeline, which it reads backwards, to the totals of each item.
void AddTimeline(const ModelData& model, const Traits& traits, int32_t user, std::span<ItemTotals> totals) {
  const Timelines& timelines = model.timelines;
  SparseMap<int32_t> visits_since_first(std::ssize(totals));
  int32_t visit = -1;
  for (int64_t event = timelines.offsets[user + 1] - 1; event >= timelines.offsets[user]; --event) {
    visit += visit < 0 || !traits.has_order() || timelines.time(event) != timelines.time(event + 1);
    const int32_t item = timelines.items[event];
    if (visits_since_first.Has(item)) {
      totals[item].repeats += visits_since_first.Get(item) != visit;
    } else if (traits.has_order()) {
      const auto age = static_cast<double>(model.pairs.latest_time - timelines.time(event));
      for (size_t trend = 0; trend < kTrendFacts.size(); ++trend) {
        totals[item].trends[trend] +=
            traits.has_dates() ? Faded(age, kTrendSpans[trend] * traits.span) : Faded(visit, kTrendVisits[trend]);
      }
    }
    visits_since_first[item] = visit;
  }
  for (const int32_t item : visits_since_first.rows()) {
    totals[item].chances += traits.has_order() ? visits_since_first.Get(item) : 1;
  }
}

ItemTotals SumOver(std::span<const ItemTotals> items) {
  ItemTotals sum;
  for (const ItemTotals& item : items) {
    std::ranges::transform(sum.trends, item.trends, sum.trends.begin(), std::plus());
    sum.repeats += item.repeats;
    sum.chances += item.chances;
  }
  return sum;
}

SharedArray<int32_t> ChartOf(const ItemFacts& facts) {
  Buffer<int32_t> chart(facts.table.view().rows());
  std::iota(chart.begin(), chart.end(), 0);
  std::ranges::sort(chart, {}, [&](int32_t item) {
    return std::tuple(-facts.Get(item, Fact::kTrend), -facts.Get(item, Fact::kUsers), item);
  });
  return SharedArray(std::move(chart));
}

}  // namespace

ItemFacts ItemFacts::Fit(const ModelData& model, const Traits& traits, MatrixView<const float> item_factors) {
  const int32_t items = model.items.size();
  std::vector<ItemTotals> totals(items);
  if (traits.has_order() || traits.has_repeats) {
    for (int32_t user = 0; user < model.users.size(); ++user) AddTimeline(model, traits, user, totals);
  }
  const ItemTotals all = SumOver(totals);
  const double prior_repeats = kPriorVisits * all.repeats / std::max(all.chances, 1.0);
  const Buffer<float> users = Popularity(model.pairs);
  const Buffer<float> inverse_norms = InverseNorms(item_factors);

  const auto warm_items = static_cast<double>(items - std::ranges::count(model.cold(Side::kItems), 1));
  Matrix<float> table(items, kFactCount);
  for (int32_t item = 0; item < items; ++item) {
    const auto set = [&](Fact fact, double value) { table(item, static_cast<int>(fact)) = static_cast<float>(value); };
    const ItemTotals& own = totals[item];
    set(Fact::kUsers, users[item]);
    for (size_t trend = 0; trend < kTrendFacts.size(); ++trend) {
      set(kTrendFacts[trend], all.trends[trend] > 0 ? own.trends[trend] * warm_items / all.trends[trend] : 0);
    }
    set(Fact::kRepeatRate, (own.repeats + prior_repeats) / (own.chances + kPriorVisits));
    set(Fact::kInverseNorm, inverse_norms[item]);
  }
  ItemFacts facts = {.table = Factors(std::move(table))};
  facts.chart = ChartOf(facts);
  return facts;
}

ItemFacts ItemFacts::Load(const PartReader& part, int32_t items) {
  ItemFacts facts = {part.FiniteMatrix("facts", items, kFactCount), part.Rows("chart", items)};
  part.Require(std::ranges::all_of(facts.table.elements(), [](float fact) { return fact >= 0; }), "facts");
  part.Require(std::ssize(facts.chart) == items, "chart");
  return facts;
}

void ItemFacts::Save(PartWriter part) const {
  part.AddMatrix("facts", table);
  part.AddArray("chart", chart);
}

}  // namespace walnut::models::blend
