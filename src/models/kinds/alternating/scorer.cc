#include "models/kinds/alternating/scorer.h"

#include "als/exact.h"
#include "als/sparse_matrix.h"
#include "models/kinds/alternating/pairs.h"
#include "models/model_data.h"

#include <algorithm>

namespace walnut::models {

AlternatingScorer::FixedSide AlternatingScorer::Summarise(const ModelData& model, Side side,
                                                          MatrixView<const float> vectors) const {
  return {.gramian = std::holds_alternative<als::Objective>(objective_) ? als::Gramian(vectors, model.cold(side))
                                                                        : Matrix<float>(),
          .rows = vectors.rows() - std::ranges::count(model.cold(side), 1)};
}

std::unique_ptr<als::RowSolver> AlternatingScorer::UserSolver(const ModelData& model) const {
  const MatrixView<const float> items = vectors().items.view();
  const FixedSide& fixed = fixed_items_.Get([&] { return Summarise(model, Side::kItems, items); });
  return als::MakeRowSolver(objective_, Side::kUsers, items.cols(), fixed.gramian.view(), fixed.rows);
}

void AlternatingScorer::FoldIn(const ModelData& model, std::span<const PastEvent> history,
                               std::span<float> vector) const {
  const als::SparseMatrix row = RowOfHistory(history, model.pairs.latest_time, settings_);
  UserSolver(model)->Solve(row.view(), vectors().items.view(), {vector.data(), 1, std::ssize(vector)});
}

ScoreParts AlternatingScorer::Explain(const ModelData& model, std::span<const PastEvent> history, int32_t item) const {
  const als::SparseMatrix row = RowOfHistory(history, model.pairs.latest_time, settings_);
  const Factors& items = vectors().items;
  return {.items = {row.columns.begin(), row.columns.end()},
          .amounts = UserSolver(model)->Contributions(row.view().Row(0), items.view(), items.Row(item))};
}

// The users are solved first, so that a new item has factors to learn from even if all its users are new. They are
// also solved last, so that each user's factors are the fold-in of their history.
std::shared_ptr<const Scorer> AlternatingScorer::AfterUpdate(const ModelData& model, const StaleRows& stale) const {
  Matrix<float> users = Extended(vectors().users.view(), model.users.size());
  Matrix<float> items = Extended(vectors().items.view(), model.items.size());
  const auto solve = [&](Side side, std::span<const int32_t> rows, const kernels::SparseView& entries) {
    if (rows.empty()) return;
    const MatrixView<const float> fixed = (side == Side::kUsers ? items : users).view();
    const FixedSide whole = Summarise(model, Opposite(side), fixed);
    Matrix<float> solved(std::ssize(rows), fixed.cols());
    SolveRows(model, {side, rows, entries, fixed},
              *als::MakeRowSolver(objective_, side, fixed.cols(), whole.gramian.view(), whole.rows), solved.view());
    ScatterRows(solved.view(), rows, (side == Side::kUsers ? users : items).view());
  };

  // A new item starts as an item without pairs, whose vector need not be zero.
  const std::span<const int32_t> new_items = std::span(stale.items).last(items.rows() - vectors().items.view().rows());
  solve(Side::kItems, new_items, {.offsets = Buffer<int64_t>(new_items.size() + 1, 0)});

  const WeightedPairs pairs(model.pairs, settings_);
  const als::SparseMatrix user_rows = als::SelectRows(pairs.view(), stale.users);
  solve(Side::kUsers, stale.users, user_rows.view());
  if (!stale.items.empty()) {
    const als::SparseMatrix item_rows = als::SelectRows(als::Transpose(pairs.view(), items.rows()).view(), stale.items);
    solve(Side::kItems, stale.items, item_rows.view());
    solve(Side::kUsers, stale.users, user_rows.view());
  }
  return WithFactors({Factors(std::move(users)), Factors(std::move(items))});
}

std::shared_ptr<const Scorer> AlternatingScorer::AfterForget(const ModelData&, const KeptRows& kept) const {
  return WithFactors(vectors().Keeping(kept));
}

std::shared_ptr<const Scorer> AlternatingScorer::WithFactors(FactorPair factors) const {
  return std::make_shared<AlternatingScorer>(std::move(factors), settings_, objective_);
}

}  // namespace walnut::models
