#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "als/eigenbasis_sweep.h"
#include "als/exact.h"
#include "als/factorize.h"
#include "als/loss.h"
#include "als/row_solver.h"
#include "als/sparse_matrix.h"
#include "support/errors.h"
#include "support/every_target.h"
#include "support/matrices.h"

namespace walnut::als {
namespace {

constexpr Objective kObjective = {.unobserved_weight = 0.05, .regularization = 0.02, .frequency_scaling = 1};

// Written out again, so that the tests do not trust Objective::Ridge.
double PlainRidge(const Objective& objective, int64_t entries, int64_t others) {
  return objective.regularization *
         std::pow(entries + objective.unobserved_weight * others, objective.frequency_scaling);
}

struct Problem {
  Problem(test::Sparse sparse, int64_t columns, int64_t k)
      : by_row(std::move(sparse)),
        by_column(Transpose(by_row.view(), columns)),
        u(by_row.view().rows(), k),
        v(columns, k) {
    for (int64_t i = 0; i < u.rows(); ++i) StartingFactors(0, "u" + std::to_string(i), u.Row(i));
    for (int64_t j = 0; j < v.rows(); ++j) StartingFactors(0, "v" + std::to_string(j), v.Row(j));
  }

  std::vector<EpochRecord> Fit(const Objective& objective, Solver solver, int epochs) {
    return Factorize({by_row.view(), by_column.view()}, objective, solver, epochs, u.view(), v.view());
  }

  // Cell by cell, in float64.
  double PlainLoss(const Objective& objective) const {
    double loss = 0;
    for (int64_t i = 0; i < u.rows(); ++i) {
      const kernels::SparseRow row = by_row.view().Row(i);
      const double ridge = PlainRidge(objective, row.size(), v.rows());
      loss += test::PlainSystem(row, v.view(), objective.unobserved_weight, ridge).Loss(u.Row(i));
    }
    for (int64_t j = 0; j < v.rows(); ++j) {
      loss += PlainRidge(objective, by_column.view().Row(j).size(), u.rows()) * test::PlainDot(v.Row(j), v.Row(j));
    }
    return loss;
  }

  test::Sparse by_row;
  SparseMatrix by_column;
  Matrix<float> u;
  Matrix<float> v;
};

Problem Skewed(int64_t rows, int64_t columns, int64_t k, bool weighted) {
  std::vector<int64_t> sizes(rows);
  for (int64_t i = 0; i < rows; ++i) sizes[i] = i == 3 ? 0 : 1 + columns * 2 / (3 + i % 40);
  return {test::RandomSparse(sizes, columns, weighted, 1), columns, k};
}

std::vector<float> Elements(const Matrix<float>& matrix) {
  return {matrix.view().data(), matrix.view().data() + matrix.rows() * matrix.cols()};
}

using WalsSolverTest = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(WalsSolverTest);

TEST_P(WalsSolverTest, ExactEpochsFollowAFloat64Solver) {
  const Objective objective = {.unobserved_weight = 0.1, .regularization = 0.05, .frequency_scaling = 0.5};
  Problem got = Skewed(30, 25, 5, true);
  Problem want = got;
  const auto sweep = [&](const kernels::SparseView& rows, const Matrix<float>& fixed, Matrix<float>& solved) {
    for (int64_t i = 0; i < rows.rows(); ++i) {
      const double ridge = PlainRidge(objective, rows.Row(i).size(), fixed.rows());
      std::ranges::copy(test::PlainSystem(rows.Row(i), fixed.view(), 0.1, ridge).Solve(), solved.Row(i).begin());
    }
  };
  for (const EpochRecord& epoch : got.Fit(objective, Solver::kExact, 3)) {
    sweep(want.by_row.view(), want.v, want.u);
    sweep(want.by_column.view(), want.u, want.v);
    EXPECT_NEAR(epoch.loss, want.PlainLoss(objective), 1e-5 * epoch.loss);
  }
  EXPECT_THAT(Elements(got.u), testing::Pointwise(testing::FloatNear(1e-4F), Elements(want.u)));
  EXPECT_THAT(Elements(got.v), testing::Pointwise(testing::FloatNear(1e-4F), Elements(want.v)));
}

// Conjugate gradients would rotate the factors, and stop short of the solution.
TEST_P(WalsSolverTest, PlainAlsIsExactUnderEitherSolver) {
  const Objective objective = {.unobserved_weight = 0.5, .regularization = 2};
  for (const int64_t k : {1, 19, 131}) {
    test::Sparse sparse = Skewed(30, 25, k, true).by_row;
    std::ranges::fill(sparse.weights, 0.0F);
    Problem got(std::move(sparse), 25, k);
    Problem want = got;
    const double loss = got.Fit(objective, Solver::kConjugateGradient, 2).back().loss;
    want.Fit(objective, Solver::kExact, 2);
    EXPECT_NEAR(loss, got.PlainLoss(objective), 1e-5 * loss);
    EXPECT_THAT(Elements(got.u), testing::Pointwise(testing::FloatNear(1e-4F), Elements(want.u)));
    EXPECT_THAT(Elements(got.v), testing::Pointwise(testing::FloatNear(1e-4F), Elements(want.v)));
  }
}

TEST_P(WalsSolverTest, LossNeverRisesAndTheSolversAgreeAfterFourEpochs) {
  for (const bool weighted : {false, true}) {
    std::vector<double> after_four;
    for (const Solver solver : {Solver::kExact, Solver::kConjugateGradient}) {
      Problem problem = Skewed(200, 120, 10, weighted);
      const std::vector<EpochRecord> epochs = problem.Fit(kObjective, solver, 8);
      EXPECT_TRUE(std::ranges::is_sorted(epochs, std::greater(), &EpochRecord::loss));
      EXPECT_NEAR(epochs.back().loss, problem.PlainLoss(kObjective), 1e-4 * epochs.back().loss);
      after_four.push_back(epochs[3].loss);
    }
    EXPECT_NEAR(after_four[1], after_four[0], 0.002 * after_four[0]);
  }
}

TEST_P(WalsSolverTest, FitsRankDeficientDataWithoutRegularization) {
  test::Sparse identity;
  for (int32_t i = 0; i < 10; ++i) {
    identity.columns.push_back(i);
    identity.offsets.push_back(i + 1);
  }
  for (const Solver solver : {Solver::kExact, Solver::kConjugateGradient}) {
    Problem problem(identity, 10, 15);
    problem.Fit({.unobserved_weight = 1}, solver, 100);
    for (int64_t i = 0; i < 10; ++i) {
      for (int64_t j = 0; j < 10; ++j) ASSERT_NEAR(test::PlainDot(problem.u.Row(i), problem.v.Row(j)), i == j, 0.02);
    }
  }
}

TEST(WalsSolver, GivesTheSameFactorsOnAnyNumberOfThreads) {
  for (const Solver solver : {Solver::kExact, Solver::kConjugateGradient}) {
    std::vector<std::vector<float>> results;
    for (const int threads : {1, 2, 8}) {
      const RunScope scope({.threads = threads});
      Problem problem = Skewed(2500, 60, 7, true);
      problem.Fit(kObjective, solver, 2);
      results.push_back(Elements(problem.u));
    }
    EXPECT_THAT(results, testing::Each(results[0]));
  }
}

// 2¹⁹ entries at 512 factors are the least that counts as large.
TEST(SweepWorkspace, HoldsBytesForALargeMatrixUntilItsLossIsLow) {
  constexpr int64_t kEntries = 1 << 19;
  constexpr int64_t kFactors = 512;
  const std::vector<int64_t> offsets = {0, kEntries};
  const std::vector<int32_t> columns(kEntries);
  const std::vector<float> weights(kEntries, 100);
  Matrix<float> fixed(1, kFactors, 0);
  const EigenbasisSweep sweep({std::vector<float>(kFactors, 1), Matrix<float>(kFactors, kFactors, 0)}, kObjective, {});
  const auto has_bytes = [&](SweepWorkspace& workspace) {
    return std::holds_alternative<kernels::ByteFactors>(workspace.RotateAndRound(sweep, fixed.view()));
  };
  SweepWorkspace workspace({.offsets = offsets, .columns = columns, .weights = weights}, 1, kFactors);
  workspace.NoteLoss(6 * kEntries);
  EXPECT_TRUE(has_bytes(workspace));
  workspace.NoteLoss(4 * kEntries);
  EXPECT_FALSE(has_bytes(workspace));
  workspace.NoteLoss(6 * kEntries);
  EXPECT_FALSE(has_bytes(workspace));
}

TEST(WalsSolver, FactorsThatShrinkToNothingStayFinite) {
  Problem problem = Skewed(30, 25, 5, false);
  const double loss =
      problem.Fit({.unobserved_weight = 1, .regularization = 1e6}, Solver::kConjugateGradient, 40).back().loss;
  EXPECT_NEAR(loss, 2.0 * problem.by_row.view().entries(), 1e-3);
}

TEST(WalsSolver, AnOverflowIsAnError) {
  for (const Solver solver : {Solver::kExact, Solver::kConjugateGradient}) {
    Problem problem = Skewed(30, 25, 5, true);
    std::ranges::fill(problem.by_row.values, 1e30F);
    EXPECT_TRUE(test::Fails([&] { problem.Fit(kObjective, solver, 3); }, ErrorCode::kInvalidArgument, {"overflowed"}));
  }
}

TEST(WalsSolver, ContributionsSumToTheScore) {
  const Problem problem = Skewed(5, 25, 6, true);
  const Matrix<float> factors = test::NormalMatrix(25, 6, 2);
  const Matrix<float> gramian = Gramian(factors.view());
  const kernels::SparseRow row = problem.by_row.view().Row(0);
  std::vector<float> solution(6);
  const ImplicitSolver solver(kObjective, gramian.view(), factors.rows());
  EXPECT_EQ(solver.SolveAndCountSingular(problem.by_row.view().Rows(0, 1), factors.view(), {solution.data(), 1, 6}), 0);
  const std::vector<float> parts = solver.Contributions(row, factors.view(), factors.Row(9));
  EXPECT_NEAR(std::accumulate(parts.begin(), parts.end(), 0.0), test::PlainDot(solution, factors.Row(9)), 1e-5);
}

}  // namespace
}  // namespace walnut::als
