#include "models/kinds/alternating/fit.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "als/factorize.h"
#include "core/errors.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "models/kinds/alternating/memory_need.h"
#include "models/kinds/alternating/pairs.h"

namespace walnut::models {
namespace {

void RequireRoomToFit(const ModelData& model, int factors, int64_t width, const als::ItemPrior::Features* features) {
  const int64_t users = model.users.size();
  const int64_t items = model.items.size();
  RequireMemory(
      FitBytes(SizeOf(model.pairs), width) + (features != nullptr ? als::ItemPrior::Bytes(*features, width) : 0),
      fmt::format("--factors {}, for {} users and {} items,", factors, users, items));
}

}  // namespace

FittedFactors FitFactors(const ModelData& model, const AlternatingPlan& plan,
                         const als::ItemPrior::Features* features) {
  const Settings& settings = plan.settings;
  const int64_t width = als::RowWidth(plan.objective, settings.factors);
  RequireRoomToFit(model, settings.factors, width, features);
  const WeightedPairs by_user(model.pairs, settings);
  const als::SparseMatrix by_item = als::Transpose(by_user.view(), model.items.size());
  const als::Observations observed = {by_user.view(), by_item.view()};

  Matrix<float> users(model.users.size(), width);
  Matrix<float> items(model.items.size(), width);
  plan.start(Side::kUsers, 0, users.view());
  plan.start(Side::kItems, 0, items.view());
  std::optional<als::ItemPrior> prior;
  if (features != nullptr)
    prior.emplace(*features, observed.by_column, std::get<als::Objective>(plan.objective), users.rows(), width);
  const auto* ratings = std::get_if<als::RatingObjective>(&plan.objective);
  std::vector<als::EpochRecord> epochs =
      ratings != nullptr ? als::FactorizeRatings(observed, *ratings, settings.epochs, users.view(), items.view())
                         : als::Factorize(observed, std::get<als::Objective>(plan.objective), settings.solver,
                                          settings.epochs, users.view(), items.view(), prior ? &*prior : nullptr);
  if (prior) prior->Settle(items.view());
  return {.factors = {Factors(std::move(users)), Factors(std::move(items))},
          .epochs = std::move(epochs),
          .token_weights = prior ? Factors(std::move(*prior).TakeWeights()) : Factors()};
}

FittedScorer FitAlternating(const ModelData& model, const AlternatingPlan& plan) {
  FittedFactors fitted = FitFactors(model, plan);
  return {.scorer = plan.make_scorer(std::move(fitted.factors)),
          .settings = plan.settings,
          .epochs = std::move(fitted.epochs)};
}

void StartTastes(const ModelData& model, Side side, const StartOptions& options, MatrixView<float> tastes) {
  // The sides' seeds differ, so that a user and an item with the same id do not start alike.
  const uint64_t seed = side == Side::kUsers ? options.seed : ~options.seed;
  MatrixView<const float> earlier;
  if (options.warm != nullptr) earlier = dynamic_cast<const DotProductScorer&>(*options.warm).Tastes(side);
  const int64_t kept = std::min(earlier.cols(), tastes.cols());
  ParallelFor(tastes.rows(), 2048, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const auto row = static_cast<int32_t>(options.first_row + i);
      als::StartingFactors(seed, model.ids(side).Key(row), tastes.Row(i));
      for (float& factor : tastes.Row(i)) factor *= static_cast<float>(options.scale);
      if (kept > 0) std::ranges::copy(earlier.Row(row).first(kept), tastes.Row(i).begin());
    }
  });
}

}  // namespace walnut::models
