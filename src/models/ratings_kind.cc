// WALS on explicit feedback: rating = mean + the user's bias + the item's bias + p · q. The rows are laid out so that
// this is one dot product, and so that each side's unknowns lie opposite the known columns of the other:
//
//   user   bias   p   1
//   item   1      q   mean + bias
//
// A user solves all its columns but the last, and an item all but the first, on what the other term leaves of a rating.

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/parallel.h"
#include "core/progress.h"
#include "kernels/dot.h"
#include "models/alternating.h"
#include "models/wals/exact.h"
#include "models/wals/loss.h"

namespace walnut::models {
namespace {

template <typename T>
MatrixView<T> UserPart(MatrixView<T> factors) {
  return factors.Cols(0, factors.cols() - 1);
}

template <typename T>
MatrixView<T> ItemPart(MatrixView<T> factors) {
  return factors.Cols(1, factors.cols());
}

// The same rows, with `mean` and one column of the other side taken off each rating.
class Residuals {
 public:
  Residuals(const kernels::SparseView& rows, MatrixView<const float> other_side, int64_t column, double mean)
      : values_(rows.columns.size()), view_{rows.offsets, rows.columns, rows.weights, values_} {
    ParallelFor(std::ssize(values_), int64_t{1} << 16, [&](int64_t begin, int64_t end) {
      for (int64_t e = begin; e < end; ++e) {
        const float rating = rows.values.empty() ? 1.0F : rows.values[e];
        values_[e] = static_cast<float>(rating - mean - other_side(rows.columns[e], column));
      }
    });
  }

  const kernels::SparseView& view() const { return view_; }

 private:
  Buffer<float> values_;
  kernels::SparseView view_;
};

Residuals LeftToUsers(const kernels::SparseView& by_user, MatrixView<const float> items) {
  return {by_user, items, items.cols() - 1, 0};
}

void SummarizeRatings(ModelData& model) {
  double sum = 0;
  model.top_rating = model.pairs.strength(0);
  for (int64_t pair = 0; pair < model.pairs.size(); ++pair) {
    sum += model.pairs.strength(pair);
    model.top_rating = std::max<double>(model.top_rating, model.pairs.strength(pair));
  }
  model.mean_rating = sum / static_cast<double>(model.pairs.size());
}

// Σ ridge · (|tastes|² + bias²) over one side, whose column `bias_column` holds `mean` + bias.
double Penalty(const kernels::SparseView& rows, MatrixView<const float> factors, int64_t bias_column, double mean,
               const wals::Objective& objective) {
  return ParallelSum(rows.rows(), 4096, [&](int64_t begin, int64_t end) {
    double sum = 0;
    for (int64_t row = begin; row < end; ++row) {
      const std::span<const float> tastes = factors.Row(row).subspan(1, factors.cols() - 2);
      const double bias = factors(row, bias_column) - mean;
      sum += objective.Ridge(rows.Row(row).size(), 0) * (kernels::Dot(tastes, tastes) + bias * bias);
    }
    return sum;
  });
}

double LossOf(const ModelData& model, const wals::Observations& ratings, MatrixView<const float> users,
              MatrixView<const float> items) {
  const wals::Objective objective = ObjectiveOf(model.settings());
  return wals::ComputeLoss(ratings.by_row, users, items, objective).error +
         Penalty(ratings.by_row, users, 0, 0, objective) +
         Penalty(ratings.by_column, items, items.cols() - 1, model.mean_rating, objective);
}

class Ratings final : public AlternatingKind {
 public:
  int64_t Width(const Settings& settings) const override { return int64_t{settings.factors} + 2; }

  MatrixView<const float> Tastes(MatrixView<const float> factors) const override { return ItemPart(UserPart(factors)); }

  std::vector<wals::EpochRecord> Fit(ModelData& model, const ModelData* warm_start) const override {
    model.info.settings.unobserved_weight = 0;
    model.info.settings.solver = Solver::kExact;
    const int64_t width = Width(model.settings());
    RequireRoomToFit(model, width);
    SummarizeRatings(model);
    const WeightedPairs by_user(model);
    const wals::SparseMatrix by_item = wals::Transpose(by_user.view(), model.items.size());

    Matrix<float> users(model.users.size(), width, 0);
    Matrix<float> items(model.items.size(), width, 0);
    Start(model, warm_start, ItemPart(UserPart(users.view())), ItemPart(UserPart(items.view())));
    CompleteItems(model, items.view());
    // The users are solved first, so of the earlier biases only the items' matter.
    for (int64_t item = 0; warm_start != nullptr && item < items.rows(); ++item) {
      items.Row(item).back() = warm_start->item_factors.Row(item).back();
    }

    std::vector<wals::EpochRecord> epochs;
    Stage stage("training", model.settings().epochs);
    while (std::ssize(epochs) < model.settings().epochs) {
      const auto start = std::chrono::steady_clock::now();
      SolveUsers(model, by_user.view(), items.view(), users.view());
      SolveItems(model, by_item.view(), users.view(), items.view());
      const double loss = LossOf(model, {by_user.view(), by_item.view()}, users.view(), items.view());
      epochs.push_back({std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), loss});
      stage.Advance();
    }
    model.user_factors = Factors(std::move(users));
    model.item_factors = Factors(std::move(items));
    return epochs;
  }

  void FoldIn(const ModelData& model, std::span<const PastEvent> history, std::span<float> vector) const override {
    SolveUsers(model, RowOfHistory(model, history).view(), model.item_factors.view(),
               {vector.data(), 1, std::ssize(vector)});
  }

  Shares Explain(const ModelData& model, std::span<const PastEvent> history, int32_t item) const override {
    const MatrixView<const float> items = model.item_factors.view();
    const wals::SparseMatrix row = RowOfHistory(model, history);
    return {.base = items.Row(item).back(),
            .items = {row.columns.begin(), row.columns.end()},
            .amounts = wals::Contributions(LeftToUsers(row.view(), items).view().Row(0), {UserPart(items)},
                                           ObjectiveOf(model.settings()), UserPart(items).Row(item))};
  }

 private:
  // Turns rows that hold q and the bias into whole ones.
  static void CompleteItems(const ModelData& model, MatrixView<float> items) {
    for (int64_t item = 0; item < items.rows(); ++item) {
      items.Row(item).front() = 1;
      items.Row(item).back() += static_cast<float>(model.mean_rating);
    }
  }

  void SolveUsers(const ModelData& model, const kernels::SparseView& rows, MatrixView<const float> items,
                  MatrixView<float> out) const override {
    wals::SolveRows(LeftToUsers(rows, items).view(), {UserPart(items)}, ObjectiveOf(model.settings()), UserPart(out));
    for (int64_t user = 0; user < out.rows(); ++user) out.Row(user).back() = 1;
  }

  void SolveItems(const ModelData& model, const kernels::SparseView& rows, MatrixView<const float> users,
                  MatrixView<float> out) const override {
    const Residuals left(rows, users, 0, model.mean_rating);
    wals::SolveRows(left.view(), {ItemPart(users)}, ObjectiveOf(model.settings()), ItemPart(out));
    CompleteItems(model, out);
  }
};

}  // namespace

const Kind& RatingsKind() {
  static const Ratings kind;
  return kind;
}

}  // namespace walnut::models
