// WALS on explicit feedback. rating_solver.h has the layout of its rows.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "core/progress.h"
#include "models/alternating.h"
#include "models/rating_solver.h"
#include "models/wals/loss.h"

namespace walnut::models {
namespace {

void SummarizeRatings(ModelData& model) {
  const data::Interactions& pairs = model.pairs;
  const auto count = static_cast<double>(pairs.size());
  double sum = 0;
  model.top_rating = pairs.strength(0);
  for (int64_t pair = 0; pair < pairs.size(); ++pair) {
    sum += pairs.strength(pair);
    model.top_rating = std::max<double>(model.top_rating, pairs.strength(pair));
  }
  model.mean_rating = sum / count;
  double squares = 0;
  for (int64_t pair = 0; pair < pairs.size(); ++pair) squares += std::pow(pairs.strength(pair) - model.mean_rating, 2);
  model.rating_deviation = squares > 0 ? std::sqrt(squares / count) : 1;
}

// The users are solved first, so they need no start.
Matrix<float> StartingItems(const ModelData& model, const ModelData* warm_start, int64_t width) {
  const MatrixView<const float> earlier = warm_start ? warm_start->item_factors.view() : MatrixView<const float>();
  Matrix<float> items(model.items.size(), width);
  Start(model, Side::kItems, warm_start, TasteColumns(items.view()), std::sqrt(model.rating_deviation));
  for (int64_t item = 0; item < items.rows(); ++item) {
    items.Row(item).front() = 1;
    items.Row(item).back() = warm_start ? earlier.Row(item).back() : static_cast<float>(model.mean_rating);
  }
  return items;
}

class Ratings final : public AlternatingKind {
 public:
  int64_t Width(const Settings& settings) const override { return int64_t{settings.factors} + 2; }

  MatrixView<const float> Tastes(MatrixView<const float> factors) const override { return TasteColumns(factors); }

  std::vector<wals::EpochRecord> Fit(ModelData& model, const FitContext& context) const override {
    model.info.settings.unobserved_weight = 0;
    model.info.settings.solver = Solver::kExact;
    const int64_t width = Width(model.settings());
    RequireRoomToFit(model, width);
    SummarizeRatings(model);
    const WeightedPairs by_user(model);
    const wals::SparseMatrix by_item = wals::Transpose(by_user.view(), model.items.size());
    Matrix<float> users(model.users.size(), width);
    Matrix<float> items = StartingItems(model, context.warm_start, width);
    const RatingSolver user_solver(model, Side::kUsers, items.view());
    const RatingSolver item_solver(model, Side::kItems, users.view());

    std::vector<wals::EpochRecord> epochs;
    Stage stage("training", model.settings().epochs);
    while (std::ssize(epochs) < model.settings().epochs) {
      const auto start = std::chrono::steady_clock::now();
      user_solver.Solve(by_user.view(), users.view());
      item_solver.Solve(by_item.view(), items.view());
      const double loss = wals::ComputeLoss(by_user.view(), users.view(), items.view(), {}).error +
                          user_solver.Penalty(by_user.view(), users.view()) +
                          item_solver.Penalty(by_item.view(), items.view());
      epochs.push_back({std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), loss});
      stage.Advance();
    }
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
    const wals::SparseMatrix row = RowOfHistory(model, history);
    return {.base = items.Row(item).back(),
            .items = {row.columns.begin(), row.columns.end()},
            .amounts = RatingSolver(model, Side::kUsers, items).Contributions(row.view().Row(0), item)};
  }

 private:
  void Solve(const ModelData& model, Side side, const kernels::SparseView& rows, MatrixView<const float> other_side,
             MatrixView<float> out) const override {
    RatingSolver(model, side, other_side).Solve(rows, out);
  }
};

}  // namespace

const Kind& RatingsKind() {
  static const Ratings kind;
  return kind;
}

}  // namespace walnut::models
