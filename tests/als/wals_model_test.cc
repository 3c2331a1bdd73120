#include "walnut/wals_model.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "support/errors.h"
#include "support/matrices.h"

namespace walnut {
namespace {

using test::Fails;
using testing::FloatNear;
using testing::Pointwise;

const WalsOptions kOptions = {
    .unobserved_weight = 0.25, .regularization = 0.5, .row_weights = {1, 2, 3, 4}, .col_weights = {0.5F, 1, 2}};

// Row 1 is empty.
SparseEntries Entries() {
  return {Tensor::Of<int64_t>({5, 2}, {3, 0, 0, 1, 2, 2, 0, 0, 3, 2}), Tensor::Vector<float>({1, 2, -1, 0, 3})};
}

// Those of rows 3 and 0.
SparseEntries BatchEntries() {
  return {Tensor::Of<int64_t>({4, 2}, {3, 0, 0, 1, 0, 0, 3, 2}), Tensor::Vector<float>({1, 2, 0, 3})};
}

std::vector<float> RowOf(const Tensor& factors, int64_t row) {
  const std::span<const float> elements = factors.Matrix<float>().Row(row);
  return {elements.begin(), elements.end()};
}

std::vector<float> PlainSolution(const std::vector<int32_t>& columns, const std::vector<float>& weights,
                                 const std::vector<float>& values, const Tensor& fixed) {
  const std::vector<double> x = test::PlainSystem({columns, weights, values}, fixed.Matrix<float>(), 0.25, 0.5).Solve();
  return {x.begin(), x.end()};
}

// The definition, cell by cell, for some rows.
WalsLoss PlainLoss(const WalsModel& model, const std::vector<int64_t>& rows) {
  const float values[4][3] = {{0, 2, NAN}, {NAN, NAN, NAN}, {NAN, NAN, -1}, {1, NAN, 3}};
  const auto u = model.row_factors().Matrix<float>();
  const auto v = model.col_factors().Matrix<float>();
  const double scale = 4.0 / static_cast<double>(rows.size());
  WalsLoss loss;
  for (const int64_t i : rows) {
    loss.penalty += scale * 0.5 * test::PlainDot(u.Row(i), u.Row(i));
    for (int64_t j = 0; j < 3; ++j) {
      const bool is_observed = !std::isnan(values[i][j]);
      const double weight = 0.25 + (is_observed ? kOptions.row_weights[i] * kOptions.col_weights[j] : 0);
      loss.error += scale * weight * std::pow((is_observed ? values[i][j] : 0) - test::PlainDot(u.Row(i), v.Row(j)), 2);
      loss.total_weight += scale * weight;
    }
  }
  loss.penalty += 0.5 * test::PlainDot(model.col_factors().Flat<float>(), model.col_factors().Flat<float>());
  return loss;
}

MATCHER_P(IsLoss, want, "") {
  return std::abs(arg.error - want.error) < 1e-4 && std::abs(arg.penalty - want.penalty) < 1e-4 &&
         arg.total_weight == want.total_weight;
}

TEST(WalsModel, UpdatesSolveTheStatedEquation) {
  WalsModel model(4, 3, 2, kOptions);
  model.UpdateRowFactors(Entries());
  EXPECT_THAT(RowOf(model.row_factors(), 3),
              Pointwise(FloatNear(1e-5F), PlainSolution({0, 2}, {2, 8}, {1, 3}, model.col_factors())));
  EXPECT_THAT(RowOf(model.row_factors(), 1), testing::Each(0));
  model.UpdateColFactors(Entries());
  EXPECT_THAT(RowOf(model.col_factors(), 2),
              Pointwise(FloatNear(1e-5F), PlainSolution({2, 3}, {6, 8}, {-1, 3}, model.row_factors())));
}

TEST(WalsModel, EntryWeightsReplaceTheProductAndNoWeightsMeanPlainAls) {
  SparseEntries weighted = Entries();
  weighted.weights = Tensor::Vector<float>({7, 1, 1, 1, 9});
  WalsModel model(4, 3, 2, {.unobserved_weight = 0.25, .regularization = 0.5, .row_weights = {}, .col_weights = {}});
  model.UpdateRowFactors(weighted);
  EXPECT_THAT(RowOf(model.row_factors(), 3),
              Pointwise(FloatNear(1e-5F), PlainSolution({0, 2}, {7, 9}, {1, 3}, model.col_factors())));
  model.UpdateRowFactors(Entries());
  EXPECT_THAT(RowOf(model.row_factors(), 3),
              Pointwise(FloatNear(1e-5F), PlainSolution({0, 2}, {0, 0}, {1, 3}, model.col_factors())));
}

TEST(WalsModel, ABatchChangesOnlyItsRows) {
  WalsModel model(4, 3, 2, kOptions);
  WalsModel whole = model;
  const Tensor before = model.row_factors();
  model.UpdateRowFactors(BatchEntries(), {{3, 0}});
  whole.UpdateRowFactors(Entries());
  EXPECT_EQ(RowOf(model.row_factors(), 3), RowOf(whole.row_factors(), 3));
  EXPECT_NE(RowOf(model.row_factors(), 3), RowOf(before, 3));
  EXPECT_EQ(RowOf(model.row_factors(), 2), RowOf(before, 2));
}

TEST(WalsModel, CountsTheSolvedRowsThatAnUpdateErases) {
  WalsModel model(4, 3, 2, kOptions);
  const auto erased_by = [&](const SparseEntries& entries) {
    model.UpdateRowFactors(entries);
    return model.erased_by_last_update();
  };
  EXPECT_EQ(erased_by(BatchEntries()), 0);  // The other rows held only their starting values.
  EXPECT_EQ(erased_by(Entries()), 0);
  model.UpdateColFactors(Entries());
  EXPECT_EQ(erased_by(BatchEntries()), 1);
  EXPECT_THAT(RowOf(model.row_factors(), 2), testing::Each(0));
  EXPECT_EQ(erased_by(Entries()), 0);
  model.set_row_factors(model.row_factors());
  EXPECT_EQ(erased_by(BatchEntries()), 0);
}

TEST(WalsModel, LossesMatchTheDenseDefinition) {
  const WalsModel model(4, 3, 2, kOptions);
  EXPECT_THAT(model.Loss(Entries()), IsLoss(PlainLoss(model, {0, 1, 2, 3})));
  EXPECT_THAT(model.ColBatchLoss(Entries(), {{2, 0, 1}}), IsLoss(PlainLoss(model, {0, 1, 2, 3})));
  EXPECT_THAT(model.RowBatchLoss(BatchEntries(), {{3, 0}}), IsLoss(PlainLoss(model, {0, 3})));
  EXPECT_EQ((WalsLoss{.error = 8, .total_weight = 2}).weighted_rmse(), 2);
}

TEST(WalsModel, FitIsAlternatingUpdates) {
  WalsModel fitted(4, 3, 2, kOptions);
  WalsModel stepped = fitted;
  WalsModel fast = fitted;
  for (const double loss : fitted.Fit(Entries(), 3)) {
    stepped.UpdateRowFactors(Entries());
    stepped.UpdateColFactors(Entries());
    EXPECT_NEAR(loss, PlainLoss(stepped, {0, 1, 2, 3}).total(), 1e-4);
  }
  EXPECT_NEAR(fast.Fit(Entries(), 100, Solver::kConjugateGradient).back(), fitted.Fit(Entries(), 100).back(), 0.01);
}

TEST(WalsModel, ProjectsInOrderOfFirstAppearance) {
  const WalsModel model(4, 3, 2, kOptions);
  const SparseEntries entries = {Tensor::Of<int64_t>({3, 2}, {900, 2, -5, 0, 900, 1}),
                                 Tensor::Vector<float>({1, 2, 3})};
  const Projection projection = model.ProjectRowFactors(entries, {{10, 20}});
  EXPECT_THAT(projection.ids, testing::ElementsAre(900, -5));
  EXPECT_THAT(RowOf(projection.factors, 0),
              Pointwise(FloatNear(1e-4F), PlainSolution({2, 1}, {20, 10}, {1, 3}, model.col_factors())));
  const SparseEntries column = {Tensor::Of<int64_t>({1, 2}, {2, 77}), Tensor::Vector<float>({4})};
  EXPECT_THAT(RowOf(model.ProjectColFactors(column).factors, 0),
              Pointwise(FloatNear(1e-5F), PlainSolution({2}, {3}, {4}, model.row_factors())));
}

TEST(WalsModel, SolvesAgainstTheLatestFactorsHoweverTheyChanged) {
  const std::function<void(WalsModel&)> changes[] = {
      [](WalsModel& model) { model.set_col_factors(Tensor::Of<float>({3, 2}, {1, 2, 3, 4, 5, 6})); },
      [](WalsModel& model) { model.UpdateColFactors(Entries(), {{1, 0, 2}}); },
      [](WalsModel& model) { model.Fit(Entries(), 1); }};
  WalsModel original(4, 3, 2, kOptions);
  original.UpdateRowFactors(Entries());
  for (const auto& change : changes) {
    WalsModel copy = original;
    change(copy);
    for (const WalsModel* model : {&copy, &original}) {
      EXPECT_THAT(RowOf(model->ProjectRowFactors(Entries()).factors, 0),
                  Pointwise(FloatNear(1e-4F), PlainSolution({0, 2}, {0.5F, 2}, {1, 3}, model->col_factors())));
    }
  }
}

TEST(WalsModel, StartsAsTensorFlowDid) {
  const WalsModel model(5000, 3, 2);
  const std::span<const float> factors = model.row_factors().Flat<float>();
  EXPECT_NEAR(std::accumulate(factors.begin(), factors.end(), 0.0) / 10'000, 0, 0.05);
  EXPECT_NEAR(test::PlainDot(factors, factors) / 10'000, 1, 0.05);
  EXPECT_EQ(model.Loss(Entries()).penalty, 0);
  EXPECT_DOUBLE_EQ(model.Loss(Entries()).total_weight, 0.1 * 5000 * 3 + 5);
}

TEST(WalsModel, BadInputIsRefusedAndChangesNothing) {
  constexpr ErrorCode kBad = ErrorCode::kInvalidArgument;
  WalsModel model(4, 3, 5, {.unobserved_weight = 0});
  const Tensor before = model.row_factors().Clone();
  const auto one = [](int64_t row, int64_t col, float value = 1) {
    return SparseEntries{Tensor::Of<int64_t>({1, 2}, {row, col}), Tensor::Vector<float>({value})};
  };
  const SparseEntries twice = {Tensor::Of<int64_t>({2, 2}, {1, 1, 1, 1}), Tensor::Vector<float>({1, 1})};
  EXPECT_TRUE(Fails([&] { model.UpdateRowFactors(Entries()); }, kBad, {"singular"}));
  EXPECT_TRUE(Fails([&] { model.Fit(Entries(), 2); }, kBad, {"singular"}));
  EXPECT_TRUE(Fails([&] { model.UpdateRowFactors(one(4, 0)); }, kBad, {"row 4"}));
  EXPECT_TRUE(Fails([&] { model.UpdateRowFactors(one(0, -1)); }, kBad, {"column -1"}));
  EXPECT_TRUE(Fails([&] { model.UpdateRowFactors(one(0, 0, NAN)); }, kBad, {"nan"}));
  EXPECT_TRUE(Fails([&] { model.UpdateRowFactors(one(0, 0), {{0, 0}}); }, kBad, {"twice"}));
  EXPECT_TRUE(Fails([&] { model.UpdateRowFactors(one(0, 0), {{0, 9}}); }, kBad, {"row 9"}));
  EXPECT_TRUE(Fails([&] { model.UpdateRowFactors({Entries().indices, one(0, 0).values}); }, kBad, {"values"}));
  EXPECT_TRUE(Fails([&] { model.Loss(twice); }, kBad, {"distinct"}));
  EXPECT_TRUE(Fails([&] { model.set_row_factors(model.col_factors()); }, kBad, {"row factors"}));
  EXPECT_THAT(model.row_factors().Flat<float>(), testing::ElementsAreArray(before.Flat<float>().data(), 20));
  EXPECT_TRUE(Fails([] { WalsModel(4, 3, 2, {.row_weights = {1, 2}}); }, kBad, {"row_weights"}));
  EXPECT_TRUE(Fails([] { WalsModel(4, 3, 2, {.regularization = -1}); }, kBad, {"regularization"}));
  EXPECT_TRUE(Fails([] { WalsModel(2'000'000'000, 3, 1'000'000); }, ErrorCode::kResourceExhausted, {"TB"}));
}

}  // namespace
}  // namespace walnut
