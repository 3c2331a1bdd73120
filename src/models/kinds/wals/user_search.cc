// SearchUserFeatures: some users are kept out of the regression, and their own items then judge its lists for them.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "als/sparse_ridge.h"
#include "core/counted.h"
#include "core/random.h"
#include "models/kinds/alternating/candidate.h"
#include "models/kinds/wals/feature_scorer.h"
#include "models/kinds/wals/feature_search.h"
#include "models/kinds/wals/wals.h"

namespace walnut::models::wals {
namespace {

constexpr double kHeldOutUserShare = 0.25;

// The steps of a regression cost about this much for each token of a row and each factor.
constexpr double kRegressionCost = 250;

class UserTrials {
 public:
  UserTrials(FeatureSearch& search, const Description& users)
      : search_(search),
        space_(users.space),
        rows_(space_.Rows(users.table, search.known.users)),
        weights_(search.known.users.size()) {
    const data::Interactions& pairs = search.known.pairs;
    for (int32_t user = 0; user < pairs.user_count(); ++user) {
      if (pairs.ItemsOf(user).empty() || !features::HasTokens(rows_.view().Row(user))) continue;
      if (std::ssize(held_out_) < kMostColdUsers &&
          Random(search.settings.seed + 2, user).Uniform() < kHeldOutUserShare) {
        held_out_.push_back(user);
        wanted_.emplace_back(pairs.ItemsOf(user).begin(), pairs.ItemsOf(user).end());
      } else {
        weights_[user] = 1;
      }
    }
    if (held_out() >= kFewestColdUsers)
      factors_ = FitFactors(search.known, PlanWals(search.known, search.settings, nullptr)).factors;
  }

  int64_t held_out() const { return std::ssize(held_out_); }

  double Cost() const {
    const int factors = search_.settings.factors;
    return kRegressionCost * static_cast<double>(rows_.columns.size()) * factors +
           RankingCost(SizeOf(search_.known.pairs), held_out(), factors);
  }

  ValidationScore Run(const std::vector<bool>& is_dropped, double penalty) const {
    const als::SparseMatrix rows = space_.Without(rows_.view(), is_dropped);
    const Factors weights =
        FitUserWeights(rows.view(), space_.width(), weights_, factors_.users.view(), search_.known.pairs, penalty);
    Matrix<float> vectors(held_out(), weights.width());
    als::MultiplySparse(als::SelectRows(rows.view(), held_out_).view(), weights.view(), vectors.view());
    return ScoreLists(vectors.view(), factors_.items.view(), wanted_);
  }

 private:
  FeatureSearch& search_;
  const features::Space& space_;
  als::SparseMatrix rows_;
  std::vector<float> weights_;
  std::vector<int32_t> held_out_;
  std::vector<std::vector<int32_t>> wanted_;
  FactorPair factors_;
};

}  // namespace

void SearchUserFeatures(FeatureSearch& search, FeatureSettings& chosen, ColumnTrials& columns) {
  const Description& users = search.context.descriptions->users;
  const UserTrials trials(search, users);
  if (trials.held_out() < kFewestColdUsers) return;
  const Margin margin = MarginFor(trials.held_out());
  const std::vector<bool> none(users.space.columns().size());
  ValidationScore best = trials.Run(none, chosen.user_penalty);

  if (!search.context.given.user_feature_penalty) {
    WalkBySteps(3, [&](double factor) {
      if (!search.Spend(trials.Cost())) return false;
      const double penalty = TwoDigits(chosen.user_penalty * factor);
      ValidationScore score = trials.Run(none, penalty);
      if (!score.Beats(best, {})) return false;
      best = std::move(score);
      chosen.user_penalty = penalty;
      return true;
    });
  }
  TryEachColumn(users, columns, [&](const std::vector<bool>& without, bool may_drop) -> std::optional<ColumnOutcome> {
    if (!search.Spend(trials.Cost())) return std::nullopt;
    ValidationScore score = trials.Run(without, chosen.user_penalty);
    const ColumnOutcome outcome = {best.mean > 0 ? 1 - score.mean / best.mean : 0,
                                   may_drop && score.Beats(best, margin)};
    if (outcome.is_dropped) best = std::move(score);
    return outcome;
  });
  const ValidationScore featureless = trials.Run(std::vector<bool>(none.size(), true), chosen.user_penalty);
  columns.notes.push_back(fmt::format("On {} that were held out, NDCG@{} is {:.4f}, against {:.4f} without features.",
                                      Counted(trials.held_out(), "user"), kColdListLength, best.mean,
                                      featureless.mean));
}

}  // namespace walnut::models::wals
