// WALS on implicit feedback.

#include <utility>

#include "als/exact.h"
#include "als/factorize.h"
#include "models/kinds/alternating.h"

namespace walnut::models {
namespace {

als::ImplicitSolver UserSolver(const ModelData& model) {
  const MatrixView<const float> items = model.item_factors.view();
  return {ObjectiveOf(model.settings()), model.item_gramian.Get([&] { return als::Gramian(items); }).view(),
          items.rows()};
}

class Wals final : public AlternatingKind {
 public:
  int64_t Width(const Settings& settings) const override { return settings.factors; }

  std::vector<als::EpochRecord> Fit(ModelData& model, const FitContext& context) const override {
    const Settings& settings = model.settings();
    RequireRoomToFit(model, settings.factors);
    const WeightedPairs by_user(model);
    const als::SparseMatrix by_item = als::Transpose(by_user.view(), model.items.size());

    Matrix<float> users(model.users.size(), settings.factors);
    Matrix<float> items(model.items.size(), settings.factors);
    Start(model, Side::kUsers, {.warm = context.warm_start}, users.view());
    Start(model, Side::kItems, {.warm = context.warm_start}, items.view());
    std::vector<als::EpochRecord> epochs = als::Factorize({by_user.view(), by_item.view()}, ObjectiveOf(settings),
                                                          settings.solver, settings.epochs, users.view(), items.view());
    model.user_factors = Factors(std::move(users));
    model.item_factors = Factors(std::move(items));
    return epochs;
  }

  void FoldIn(const ModelData& model, std::span<const PastEvent> history, std::span<float> vector) const override {
    UserSolver(model).Solve(RowOfHistory(model, history).view(), model.item_factors.view(),
                            {vector.data(), 1, std::ssize(vector)});
  }

  Shares Explain(const ModelData& model, std::span<const PastEvent> history, int32_t item) const override {
    const als::SparseMatrix row = RowOfHistory(model, history);
    return {.items = {row.columns.begin(), row.columns.end()},
            .amounts = UserSolver(model).Contributions(row.view().Row(0), model.item_factors.view(),
                                                       model.item_factors.Row(item))};
  }

 private:
  void Solve(const ModelData& model, Side, const kernels::SparseView& rows, MatrixView<const float> other_side,
             MatrixView<float> out) const override {
    als::ImplicitSolver(ObjectiveOf(model.settings()), als::Gramian(other_side).view(), other_side.rows())
        .Solve(rows, other_side, out);
  }
};

}  // namespace

const Kind& WalsKind() {
  static const Wals kind;
  return kind;
}

}  // namespace walnut::models
