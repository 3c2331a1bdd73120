// SearchItemFeatures: each trial is scored both on whole items that are held out, and on the validation's events.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "core/counted.h"
#include "core/process_limits.h"
#include "kernels/rowwise.h"
#include "models/kinds/alternating/candidate.h"
#include "models/kinds/alternating/memory_need.h"
#include "models/kinds/wals/cold_items.h"
#include "models/kinds/wals/feature_search.h"
#include "models/kinds/wals/item_hold_out.h"
#include "models/kinds/wals/wals.h"
#include "models/popularity.h"

namespace walnut::models::wals {
namespace {

// Every trial goes on from one fit without features, so that none gains from the epochs of those before it.
constexpr int kEpochsBeforeTrials = 3;
constexpr int kTrialEpochs = 4;

// A trial's regressions cost about this much for each token of a row and each factor.
constexpr double kTokenCost = 280;

// Most of a list is warm items, so a share of their score counts this many times that of the cold ones.
constexpr double kWarmWeight = 2;

constexpr int64_t kFewestHeldOutItems = 10;
constexpr int32_t kMostRowsForLevel = 200'000;

struct ItemCandidate {
  std::vector<bool> is_dropped;
  FeatureSettings settings;
  double regularization_factor = 1;
};

struct ItemOutcome {
  ItemCandidate candidate;
  als::SparseMatrix rows;
  FactorPair factors;
  ColdItems cold_items;
  ValidationScore warm;
  ValidationScore cold;
};

// Appends one part of a score, so that its share of the whole mean is `weight` times its own mean.
void AppendPart(const ValidationScore& part, double weight, size_t all_users, ValidationScore& whole) {
  const double scale = weight * static_cast<double>(all_users) / static_cast<double>(part.by_user.size());
  for (const double score : part.by_user) whole.by_user.push_back(scale * score);
  whole.mean += weight * part.mean;
}

class ItemSearch {
 public:
  ItemSearch(FeatureSearch& search, const Description& items, als::SparseMatrix rows, ItemHoldOut held)
      : search_(search),
        given_(search.context.given),
        items_(items),
        rows_(std::move(rows)),
        held_(std::move(held)),
        known_(search.known),
        margin_(MarginFor(std::ssize(held_.users))) {
    known_.pairs = held_.rest;

    Settings brief = search.settings;
    brief.epochs = std::max(brief.epochs - kTrialEpochs, kEpochsBeforeTrials);
    start_ = FitAlternating(known_, PlanWals(known_, brief, nullptr)).scorer;
  }

  const ItemCandidate& Run(const FeatureSettings& start, ColumnTrials& columns) {
    const double featureless = MeasureWarm(FitFactors(known_, PlanFor({})).factors).mean;
    best_ = Fit({.is_dropped = std::vector<bool>(items_.space.columns().size()), .settings = start});
    ChooseScaling();
    warm_unit_ = std::max(featureless, 1e-9);
    cold_unit_ = std::max(best_.cold.mean, 1e-9);

    // With few tokens, the score can be flat in the penalty for a long way, which would stop a walk.
    for (const double penalty : {10, 100}) ChallengePenalty(penalty);
    TryEachColumn(items_, columns,
                  [&](const std::vector<bool>& without, bool may_drop) { return TryWithout(without, may_drop); });
    WalkBySteps(1.6, [&](double factor) {
      ItemCandidate next = best_.candidate;
      next.regularization_factor *= factor;
      return !given_.regularization && Challenge(next);
    });
    WalkBySteps(3, [&](double factor) { return ChallengePenalty(best_.candidate.settings.penalty * factor); });
    ChooseScaling();
    if (!given_.cold_level && search_.validation.is_by_time()) ChooseLevel();

    columns.notes.push_back(fmt::format(
        "On {} that were {}, NDCG@{} is {:.4f}. On the other items, the features change the score by {:+.1f}%.",
        Counted(std::ssize(held_.items), "item"),
        held_.has_new_items ? "new in the latest events" : "held out at random", kColdListLength, best_.cold.mean,
        100 * (best_.warm.mean - featureless) / warm_unit_));
    return best_.candidate;
  }

 private:
  AlternatingPlan PlanFor(const ItemCandidate& candidate) const {
    Settings settings = search_.settings;
    settings.epochs = kTrialEpochs;
    settings.regularization *= candidate.regularization_factor;
    return PlanWals(known_, settings, start_.get());
  }

  double TrialCost() const {
    const LogSize size = SizeOf(known_.pairs);
    const int factors = search_.settings.factors;
    return kTrialEpochs * EpochCost(size, factors, Solver::kConjugateGradient) +
           kTokenCost * static_cast<double>(rows_.columns.size()) * factors +
           RankingCost(size, search_.validation.users(), factors) +
           RankingCost({.items = static_cast<double>(held_.items.size())}, std::ssize(held_.users), factors);
  }

  ValidationScore MeasureWarm(FactorPair factors) const {
    ModelData model = known_;
    model.scorer = PlanFor({}).make_scorer(std::move(factors));
    return search_.validation.Measure(MakeModel(std::move(model)));
  }

  ValidationScore MeasureCold(const ItemOutcome& trial, const FeatureSettings& settings) const {
    const Matrix<float> items =
        trial.cold_items.Vectors(als::SelectRows(trial.rows.view(), held_.items).view(), settings);
    return ScoreLists(GatherRows(trial.factors.users.view(), held_.users).view(), items.view(), held_.wanted);
  }

  ItemOutcome Fit(const ItemCandidate& candidate) const {
    ItemOutcome trial = {.candidate = candidate, .rows = items_.space.Without(rows_.view(), candidate.is_dropped)};
    const als::ItemPrior::Features features = {trial.rows.view(), items_.space.width(), candidate.settings.penalty};
    const FittedFactors fitted = FitFactors(known_, PlanFor(candidate), &features);
    trial.factors = fitted.factors;
    trial.cold_items = ColdItems::Fit(fitted, features.rows, known_.pairs, candidate.settings);
    trial.warm = MeasureWarm(trial.factors);
    trial.cold = MeasureCold(trial, candidate.settings);
    return trial;
  }

  ValidationScore Total(const ItemOutcome& trial) const {
    ValidationScore total;
    const size_t users = trial.warm.by_user.size() + trial.cold.by_user.size();
    AppendPart(trial.warm, kWarmWeight / warm_unit_, users, total);
    AppendPart(trial.cold, 1 / cold_unit_, users, total);
    return total;
  }

  bool AdoptIfBetter(ItemOutcome trial) {
    if (!Total(trial).Beats(Total(best_), margin_)) return false;
    best_ = std::move(trial);
    return true;
  }

  bool Challenge(const ItemCandidate& candidate) { return search_.Spend(TrialCost()) && AdoptIfBetter(Fit(candidate)); }

  bool ChallengePenalty(double penalty) {
    ItemCandidate next = best_.candidate;
    next.settings.penalty = TwoDigits(penalty);
    return !given_.feature_penalty && Challenge(next);
  }

  std::optional<ColumnOutcome> TryWithout(const std::vector<bool>& without, bool may_drop) {
    if (!search_.Spend(TrialCost())) return std::nullopt;
    ItemCandidate next = best_.candidate;
    next.is_dropped = without;
    ItemOutcome trial = Fit(next);
    const double worth = best_.cold.mean > 0 ? 1 - trial.cold.mean / best_.cold.mean : 0;
    return ColumnOutcome{worth, may_drop && AdoptIfBetter(std::move(trial))};
  }

  // These settings only scale the cold vectors, so they need no fit.
  void ChooseScaling() {
    FeatureSettings& chosen = best_.candidate.settings;
    const auto try_each = [&](double FeatureSettings::* setting, std::initializer_list<double> values) {
      for (const double value : values) {
        FeatureSettings next = chosen;
        next.*setting = value;
        if (next == chosen) continue;
        if (ValidationScore score = MeasureCold(best_, next); score.Beats(best_.cold, margin_)) {
          best_.cold = std::move(score);
          chosen = next;
        }
      }
    };
    if (!given_.cold_popularity) try_each(&FeatureSettings::cold_popularity, {0.25, 0, 0.75, 1});
    if (!given_.cold_normalization) try_each(&FeatureSettings::cold_normalization, {0.5, 0});
  }

  // Returns the vectors, at level 1, of all items. Those without users in the validation's events are cold, and those
  // of the table that have no event at all follow. A sample of the log cannot tell which those are, and goes without
  // them.
  Matrix<float> WholeCatalogue(std::vector<int32_t>& cold_rows) const {
    FeatureSettings settings = best_.candidate.settings;
    settings.cold_level = 1;
    data::GrowingIds grown(known_.items);
    const bool is_whole_log = search_.context.whole.items == known_.items.size();
    const int32_t table_rows = is_whole_log ? std::min(items_.table.ids.size(), kMostRowsForLevel) : 0;
    for (int32_t row = 0; row < table_rows; ++row) grown.RowOf(items_.table.ids.Key(row));
    const data::Ids ids = std::move(grown).Finish();
    const Buffer<float> users = Popularity(search_.known.pairs);
    for (int32_t item = 0; item < ids.size(); ++item) {
      if (item >= known_.items.size() || users[item] == 0) cold_rows.push_back(item);
    }
    const als::SparseMatrix rows =
        items_.space.Without(items_.space.Rows(items_.table, ids, cold_rows).view(), best_.candidate.is_dropped);
    const ColdItems cold = ColdItems::Fit({.factors = best_.factors, .token_weights = best_.cold_items.means},
                                          best_.rows.view(), known_.pairs, settings);
    Matrix<float> items = Extended(best_.factors.items.view(), ids.size());
    ScatterRows(cold.Vectors(rows.view(), settings).view(), cold_rows, items.view());
    return items;
  }

  // Takes the highest level that is not clearly worse than the best on the validation's events. It is never above 1,
  // since a log has only those new items that somebody went on to choose, which flatters them.
  void ChooseLevel() {
    constexpr auto kLevels = std::to_array({1.0, 0.7, 0.5, 0.35, 0.25, 0.18, 0.12});
    const Validation& validation = search_.validation;
    std::vector<int32_t> users;
    std::vector<std::vector<int32_t>> wanted;
    std::vector<std::span<const int32_t>> seen;
    for (int64_t position = 0; position < validation.users(); ++position) {
      users.push_back(validation.UserAt(position));
      wanted.emplace_back(validation.HeldOutItemsAt(position).begin(), validation.HeldOutItemsAt(position).end());
      seen.push_back(search_.known.pairs.ItemsOf(users.back()));
    }
    const Matrix<float> tastes = GatherRows(best_.factors.users.view(), users);
    std::vector<int32_t> cold_rows;
    Matrix<float> items = WholeCatalogue(cold_rows);

    std::vector<ValidationScore> scores;
    double level = 1;
    for (const double next : kLevels) {
      const auto factor = static_cast<float>(next / std::exchange(level, next));
      for (const int32_t row : cold_rows) kernels::Combine(factor, items.Row(row), 0, items.Row(row), items.Row(row));
      scores.push_back(ScoreLists(tastes.view(), items.view(), wanted, seen));
      if (scores.size() > 1 && scores.back().mean > 0 && scores.back().mean <= scores[scores.size() - 2].mean) break;
    }
    const ValidationScore& best = *std::ranges::max_element(scores, {}, &ValidationScore::mean);
    const auto is_as_good = [&](const ValidationScore& score) {
      return !best.Beats(score, {.errors = 1, .share = 0.01});
    };
    best_.candidate.settings.cold_level = kLevels[std::ranges::find_if(scores, is_as_good) - scores.begin()];
  }

  FeatureSearch& search_;
  const TrainOptions& given_;
  const Description& items_;
  als::SparseMatrix rows_;  // The features of every item, from all the columns.
  ItemHoldOut held_;
  ModelData known_;  // The search's, without the pairs of the held-out items.
  Margin margin_;

  std::shared_ptr<const Scorer> start_;
  ItemOutcome best_;
  double warm_unit_ = 1;  // The two parts of a score count as multiples of these.
  double cold_unit_ = 1;
};

}  // namespace

double SearchItemFeatures(FeatureSearch& search, FeatureSettings& chosen, ColumnTrials& columns) {
  const Description& items = search.context.descriptions->items;
  als::SparseMatrix rows = items.space.Rows(items.table, search.known.items);
  ItemHoldOut held = HoldOutItems(search.validation, search.known.pairs, rows.view(), search.settings.seed + 3);
  if (std::ssize(held.users) < kFewestColdUsers || std::ssize(held.items) < kFewestHeldOutItems) return 1;
  // The best trial stays while the next is fitted, and so does the fit that both start from.
  const int factors = search.settings.factors;
  if (3 * TrainingBytes(SizeOf(search.known.pairs), factors) +
          2 * als::ItemPrior::Bytes({rows.view(), items.space.width()}, factors) >
      MemoryLeft()) {
    columns.notes.emplace_back("There was too little memory to tune them.");
    return 1;
  }
  ItemSearch trials(search, items, std::move(rows), std::move(held));
  const ItemCandidate& best = trials.Run(chosen, columns);
  chosen = best.settings;
  return best.regularization_factor;
}

}  // namespace walnut::models::wals
