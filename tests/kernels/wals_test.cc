#include "kernels/wals.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <vector>

#include "kernels/conjugate_gradient.h"
#include "kernels/dot.h"
#include "kernels/symmetric.h"
#include "support/every_target.h"
#include "support/matrices.h"

namespace walnut::kernels {
namespace {

using test::NormalMatrix;

constexpr std::array<int64_t, 11> kWidths = {0, 1, 3, 8, 15, 16, 17, 33, 47, 65, 83};
constexpr std::array<int64_t, 8> kRowSizes = {0, 1, 4, 7, 13, 48, 49, 101};

using WalsKernelTest = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(WalsKernelTest);

TEST_P(WalsKernelTest, DotProductsMatchFloat64AndEachOther) {
  const std::vector<int32_t> rows = {3, 3, 0, 19, 7, 1, 2, 4, 5, 6, 8};
  Matrix<int64_t> pairs(std::ssize(rows), 2, 1);
  for (int64_t e = 0; e < pairs.rows(); ++e) pairs(e, 1) = rows[e];
  for (const int64_t k : kWidths) {
    const Matrix<float> a = NormalMatrix(2, k, 1);
    const Matrix<float> wide = NormalMatrix(20, k + 3, 2);
    const MatrixView<const float> b = wide.view().Cols(1, k + 1);
    std::vector<float> chosen(rows.size());
    std::vector<float> masked(rows.size());
    DotRows(a.Row(1), b, rows, chosen);
    MaskedProduct(a.view(), b, pairs.view(), masked);
    EXPECT_EQ(masked, chosen);
    for (size_t e = 0; e < rows.size(); ++e) {
      EXPECT_NEAR(chosen[e], test::PlainDot(a.Row(1), b.Row(rows[e])), 1e-5) << k;
      EXPECT_EQ(chosen[e], Dot(b.Row(rows[e]), a.Row(1)));
    }
  }
}

TEST_P(WalsKernelTest, PartialSidesMatchFloat64AndAreSymmetric) {
  for (const int64_t k : kWidths) {
    const Matrix<float> factors = NormalMatrix(120, k, 3);
    const test::Sparse sparse = test::RandomSparse(kRowSizes, 120, k % 2 == 1, 4);
    Matrix<float> all_lhs(sparse.view().rows(), k * k, NAN);
    Matrix<float> all_rhs(sparse.view().rows(), k, NAN);
    PartialLhsAndRhs(sparse.view(), factors.view(), 0.25F, all_lhs.view(), all_rhs.view());
    for (int64_t r = 0; r < sparse.view().rows(); ++r) {
      const SparseRow row = sparse.view().Row(r);
      const MatrixView<const float> lhs(all_lhs.Row(r).data(), k, k);
      const std::span<const float> rhs = all_rhs.Row(r);
      for (int64_t i = 0; i < k; ++i) {
        std::vector<double> want(k + 1);
        for (int64_t e = 0; e < row.size(); ++e) {
          const float* f = factors.Row(row.columns[e]).data();
          const double scaled = static_cast<double>(row.weight(e)) * f[i];
          for (double* sum = want.data(); const float fj : std::span(f, i + 1)) *sum++ += scaled * fj;
          want[k] += (0.25 + row.weight(e)) * row.value(e) * f[i];
        }
        ASSERT_NEAR(rhs[i], want[k], 1e-4) << k << " " << row.size();
        for (int64_t j = 0; j <= i; ++j) {
          ASSERT_NEAR(lhs(i, j), want[j], 2e-4) << k << " " << row.size();
          ASSERT_EQ(lhs(i, j), lhs(j, i));
        }
      }
    }
  }
}

TEST_P(WalsKernelTest, ACopyPastTheCachesIsTheSameAtAnyAlignment) {
  for (const int64_t k : {32, 33}) {
    SymmetricSystem system(k);
    for (int64_t i = 0; i < k * k; ++i) system.lhs()(i / k, i % k) = static_cast<float>(i);
    for (const int64_t offset : {0, 1}) {
      Buffer<float> memory(k * k + offset, NAN);
      const MatrixView<float> out(memory.data() + offset, k, k);
      system.CopyLhs(out, /*past_caches=*/true);
      for (int64_t i = 0; i < k; ++i) {
        for (int64_t j = 0; j < k; ++j) ASSERT_EQ(out(i, j), std::min(i, j) * k + std::max(i, j));
      }
    }
  }
}

TEST_P(WalsKernelTest, GramianMatchesFloat64) {
  for (const int64_t rows : {0, 1, 481}) {
    const Matrix<float> factors = NormalMatrix(rows, 19, 5);
    Matrix<float> gramian(19, 19, NAN);
    Gramian(factors.view(), gramian.view());
    for (int64_t i = 0; i < 19; ++i) {
      for (int64_t j = 0; j < 19; ++j) {
        double want = 0;
        for (int64_t r = 0; r < rows; ++r) want += static_cast<double>(factors(r, i)) * factors(r, j);
        ASSERT_NEAR(gramian(i, j), want, 1e-3);
      }
    }
  }
}

TEST_P(WalsKernelTest, CholeskyMatchesGaussianElimination) {
  for (const int64_t k : kWidths) {
    const Matrix<float> factors = NormalMatrix(60, k, 6);
    const test::Sparse sparse = test::RandomSparse(std::array<int64_t, 1>{50}, 60, true, 7);
    Matrix<float> gramian(k, k);
    Gramian(factors.view(), gramian.view());
    SymmetricSystem system(k);
    system.Reset(gramian.view(), 0.1F, 2);
    system.AddEntries(sparse.view().Row(0), factors.view(), 0.1F);
    EXPECT_TRUE(system.Solve());
    const std::vector<double> want = test::PlainSystem(sparse.view().Row(0), factors.view(), 0.1, 2).Solve();
    for (int64_t i = 0; i < k; ++i) ASSERT_NEAR(system.rhs()[i], want[i], 2e-5) << k;
  }
}

TEST_P(WalsKernelTest, ASingularSystemIsReportedAndStillSolved) {
  const Matrix<float> factors = NormalMatrix(3, 21, 8);
  const std::vector<int32_t> columns = {0, 1, 2};
  SymmetricSystem system(21);
  system.AddEntries({.columns = columns}, factors.view(), 0);
  EXPECT_FALSE(system.Solve());
  for (const int32_t column : columns) EXPECT_NEAR(test::PlainDot(system.rhs(), factors.Row(column)), 1, 1e-3);
}

// With no unobserved weight the Gramian drops out, so any basis will do. The factors are exact in half precision.
TEST_P(WalsKernelTest, ConjugateGradientsDescendToTheFloat64Solution) {
  for (const int64_t k : {16, 48}) {
    Matrix<float> factors = NormalMatrix(120, k, 9);
    for (float& x : std::span(factors.view().data(), 120 * k)) x = std::round(x * 32) / 32;
    Matrix<Half> halves(120, k);
    RoundToHalves(factors.view(), 0.25F, halves.view());
    const std::vector<float> ones(k, 1);
    const DiagonalizedSide fixed{.factors = halves.view(), .unit = 0.25F, .gramian = ones, .typical = ones};
    const test::Sparse sparse = test::RandomSparse(kRowSizes, 120, k == 48, 10);
    const std::vector<float> ridges(kRowSizes.size(), 5);
    std::vector<test::PlainSystem> systems;
    systems.reserve(kRowSizes.size());
    for (size_t i = 0; i < kRowSizes.size(); ++i) systems.emplace_back(sparse.view().Row(i), factors.view(), 0, 5);

    Matrix<float> solutions = NormalMatrix(std::ssize(kRowSizes), k, 11, 0.1F);
    double previous = INFINITY;
    for (const Convergence& how : {Convergence{1}, Convergence{.max_steps = 2, .overshoot = 0.5F}, Convergence{60}}) {
      const double loss = ImproveRows(sparse.view(), ridges, fixed, how, solutions.view());
      double want = 0;
      for (int64_t i = 0; i < solutions.rows(); ++i) want += systems[i].Loss(solutions.Row(i));
      EXPECT_NEAR(loss, want, 1e-4 * want);
      EXPECT_LT(loss, previous);
      previous = loss;
    }
    for (int64_t i = 0; i < solutions.rows(); ++i) {
      const std::vector<double> want = systems[i].Solve();
      for (int64_t j = 0; j < k; ++j) ASSERT_NEAR(solutions(i, j), want[j], 1e-4) << k << " " << kRowSizes[i];
    }
  }
}

// The rows' lengths differ a thousandfold, as those of popular and rare items do.
TEST_P(WalsKernelTest, ConjugateGradientsOnBytesComeNearTheFloat64Solution) {
  for (const int64_t k : {48, 64, 144}) {
    Matrix<float> factors = NormalMatrix(120, k, 12);
    for (int64_t j = 0; j < factors.rows(); ++j) {
      for (float& x : factors.Row(j)) x *= j == 7 ? 0 : std::pow(0.1F, static_cast<float>(j % 4));
    }
    Matrix<int8_t> bytes(120, ByteWidth(k));
    std::vector<float> scales(120);
    RoundToBytes(factors.view(), 0.25F, bytes.view(), scales);
    const std::vector<float> ones(k, 1);
    const DiagonalizedSide fixed{
        .factors = ByteFactors{bytes.view(), scales}, .unit = 0.25F, .gramian = ones, .typical = ones};
    const test::Sparse sparse = test::RandomSparse(kRowSizes, 120, k > 48, 13);
    const std::vector<float> ridges(kRowSizes.size(), 5);

    Matrix<float> solutions = NormalMatrix(std::ssize(kRowSizes), k, 14, 0.1F);
    ImproveRows(sparse.view(), ridges, fixed, {.max_steps = 30}, solutions.view());
    const double loss = ImproveRows(sparse.view(), ridges, fixed, {.max_steps = 10}, solutions.view());
    double reached = 0;
    double least = 0;
    for (int64_t i = 0; i < solutions.rows(); ++i) {
      const test::PlainSystem system(sparse.view().Row(i), factors.view(), 0, 5);
      const std::vector<double> exact = system.Solve();
      reached += system.Loss(solutions.Row(i));
      least += system.Loss(std::vector<float>(exact.begin(), exact.end()));
    }
    EXPECT_NEAR(reached, least, 1e-3 * least) << k;
    EXPECT_NEAR(loss, reached, 5e-3 * reached) << k;
  }
}

}  // namespace
}  // namespace walnut::kernels
