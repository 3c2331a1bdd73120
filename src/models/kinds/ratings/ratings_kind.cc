// WALS on explicit feedback. als/ratings.h has the layout of its rows.

#include <algorithm>
#include <cmath>
#include <utility>

#include "als/ratings.h"
#include "models/kinds/alternating.h"
#include "models/kinds/ratings/ratings_kind.h"

namespace walnut::models {
namespace {

class Ratings final : public AlternatingKind {
 public:
  int64_t Width(const Settings& settings) const override { return int64_t{settings.factors} + 2; }

  MatrixView<const float> Tastes(MatrixView<const float> factors) const override { return als::TasteColumns(factors); }

  std::vector<als::EpochRecord> Fit(ModelData& model, const FitContext& context) const override {
    const int64_t width = Width(model.settings());
    RequireRoomToFit(model, width);
    SettleRatings(model);
    const WeightedPairs by_user(model);
    const als::SparseMatrix by_item = als::Transpose(by_user.view(), model.items.size());
    Matrix<float> users(model.users.size(), width);
    Matrix<float> items(model.items.size(), width);
    StartRatedItems(model, context.warm_start, items.view());
    std::vector<als::EpochRecord> epochs =
        als::FactorizeRatings({by_user.view(), by_item.view()}, RatingObjectiveOf(model), model.settings().epochs,
                              users.view(), items.view());
    model.user_factors = Factors(std::move(users));
    model.item_factors = Factors(std::move(items));
    return epochs;
  }

  void FoldIn(const ModelData& model, std::span<const PastEvent> history, std::span<float> vector) const override {
    Solve(model, Side::kUsers, RowOfHistory(model, history).view(), model.item_factors.view(),
          {vector.data(), 1, std::ssize(vector)});
  }

  Shares Explain(const ModelData& model, std::span<const PastEvent> history, int32_t item) const override {
    const MatrixView<const float> items = model.item_factors.view();
    const als::SparseMatrix row = RowOfHistory(model, history);
    return {.base = items.Row(item).back(),
            .items = {row.columns.begin(), row.columns.end()},
            .amounts = als::RatingSolver(RatingObjectiveOf(model), Side::kUsers, items.cols())
                           .Contributions(row.view().Row(0), items, items.Row(item))};
  }

 private:
  void Solve(const ModelData& model, Side side, const kernels::SparseView& rows, MatrixView<const float> other_side,
             MatrixView<float> out) const override {
    als::RatingSolver(RatingObjectiveOf(model), side, other_side.cols()).Solve(rows, other_side, out);
  }
};

}  // namespace

void SettleRatings(ModelData& model, const Peers& peers) {
  model.info.settings.unobserved_weight = 0;
  model.info.settings.solver = Solver::kExact;
  const data::Interactions& pairs = model.pairs;
  const auto count = static_cast<double>(peers.Sum(pairs.size()));
  double sum = 0;
  double top = -HUGE_VAL;
  for (int64_t pair = 0; pair < pairs.size(); ++pair) {
    sum += pairs.strength(pair);
    top = std::max<double>(top, pairs.strength(pair));
  }
  model.top_rating = peers.Max(top);
  model.mean_rating = peers.Sum(sum) / count;
  double squares = 0;
  for (int64_t pair = 0; pair < pairs.size(); ++pair) squares += std::pow(pairs.strength(pair) - model.mean_rating, 2);
  squares = peers.Sum(squares);
  model.rating_deviation = squares > 0 ? std::sqrt(squares / count) : 1;
}

als::RatingObjective RatingObjectiveOf(const ModelData& model) {
  return {.regularization = model.settings().regularization * model.rating_deviation,
          .frequency_scaling = model.settings().frequency_scaling,
          .mean_rating = model.mean_rating};
}

void StartRatedItems(const ModelData& model, const ModelData* warm_start, MatrixView<float> items, int32_t first_row) {
  Start(model, Side::kItems, {.warm = warm_start, .first_row = first_row, .scale = std::sqrt(model.rating_deviation)},
        als::TasteColumns(items));
  for (int64_t i = 0; i < items.rows(); ++i) {
    items.Row(i).front() = 1;
    items.Row(i).back() =
        warm_start ? warm_start->item_factors.Row(first_row + i).back() : static_cast<float>(model.mean_rating);
  }
}

const Kind& RatingsKind() {
  static const Ratings kind;
  return kind;
}

}  // namespace walnut::models
