#include "models/kinds/wals/feature_search.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/ndcg.h"
#include "core/progress.h"
#include "kernels/top_k.h"
#include "models/fit.h"
#include "models/kinds/alternating/candidate.h"
#include "models/kinds/alternating/search.h"

namespace walnut::models::wals {
namespace {

constexpr int kMostTrialFactors = 128;

// A trial with features costs several without, so this search may spend a multiple of the main one's budget.
constexpr double kBudgetMultiple = 3;

}  // namespace

bool FeatureSearch::Spend(double cost) {
  CheckCancelled();
  if (cost > budget) return false;
  budget -= cost;
  return true;
}

Margin MarginFor(int64_t users) {
  return users < 500 ? Margin{.errors = 1, .share = 0.005} : Margin{.errors = 0.3, .share = 0.002};
}

ValidationScore ScoreLists(MatrixView<const float> users, MatrixView<const float> items,
                           std::span<const std::vector<int32_t>> wanted,
                           std::span<const std::span<const int32_t>> hidden) {
  const std::vector<ItemList> lists =
      kernels::TopK(users, {.items = items}, std::min(kColdListLength, items.rows()), hidden);
  ValidationScore score;
  std::vector<int32_t> ranked;
  for (size_t i = 0; i < lists.size(); ++i) {
    ranked.resize(lists[i].size());
    std::ranges::transform(lists[i], ranked.begin(), &kernels::ScoredItem::item);
    score.mean +=
        score.by_user.emplace_back(Ndcg(ranked, wanted[i], kColdListLength)) / static_cast<double>(lists.size());
  }
  return score;
}

void WalkBySteps(double step, FunctionRef<bool(double)> improves) {
  constexpr int kMostSteps = 3;
  for (const double factor : {step, 1 / step}) {
    int steps = 0;
    while (steps < kMostSteps && improves(factor)) ++steps;
    if (steps > 0) return;
  }
}

void TryEachColumn(const Description& description, ColumnTrials& columns,
                   FunctionRef<std::optional<ColumnOutcome>(const std::vector<bool>&, bool)> try_without) {
  const size_t count = description.space.columns().size();
  columns.is_dropped.assign(count, false);
  columns.worth.assign(count, std::nullopt);
  for (size_t column = 0; column < count; ++column) {
    std::vector<bool> without = columns.is_dropped;
    without[column] = true;
    const bool leaves_another = std::ranges::count(without, false) > 0;
    const std::optional<ColumnOutcome> outcome = try_without(without, description.may_drop_columns && leaves_another);
    if (!outcome) return;
    columns.worth[column] = outcome->worth;
    columns.is_dropped[column] = outcome->is_dropped;
  }
}

void SearchFeatures(const SearchContext& context, SearchResult& result) {
  const std::unique_ptr<Validation> validation = context.hold_out();
  if (validation == nullptr) return;
  const Stage stage("tuning the features", 0);

  Settings settings = result.choice.value_or(context.start);
  TrainingData data = Prepare(validation->events(), settings);
  if (result.choice) settings = AlternatingTuner().Resolve(settings, data.pairs, context.given, kAlone);
  const int factors = std::exchange(settings.factors, std::min(settings.factors, kMostTrialFactors));
  settings.solver = Solver::kConjugateGradient;
  FeatureSearch search = {context, *validation, Unfitted(std::move(data), settings, 0), settings,
                          kBudgetMultiple * SearchBudget(context.whole, context.given.effort)};

  FeatureSettings& chosen = result.features.emplace(context.start.features);
  if (!context.descriptions->users.space.empty()) SearchUserFeatures(search, chosen, result.user_columns);
  if (context.descriptions->items.space.empty()) return;
  const double factor = SearchItemFeatures(search, chosen, result.item_columns);
  if (result.choice) result.choice->regularization *= factor;

  // The factors that the trials lacked are the noisier ones. On the validation files of CiteULike and Amazon Beauty,
  // the best penalty grew about in proportion to the number of factors.
  if (!context.given.feature_penalty) chosen.penalty = TwoDigits(chosen.penalty * factors / settings.factors);
}

}  // namespace walnut::models::wals
