#include "als/eigenbasis.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>

#include "kernels/wals.h"
#include "support/every_target.h"
#include "support/matrices.h"

namespace walnut::als {
namespace {

using EigenbasisTest = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(EigenbasisTest);

void ExpectEigenbasisOf(const Matrix<float>& matrix) {
  const Eigenbasis basis = Diagonalize(matrix.view());
  EXPECT_TRUE(std::ranges::is_sorted(basis.values, std::greater()));
  EXPECT_GE(basis.values.back(), 0);
  for (int64_t i = 0; i < matrix.rows(); ++i) {
    for (int64_t j = 0; j < matrix.rows(); ++j) {
      double rebuilt = 0;
      for (int64_t p = 0; p < matrix.rows(); ++p) {
        rebuilt += static_cast<double>(basis.values[p]) * basis.vectors(i, p) * basis.vectors(j, p);
      }
      ASSERT_NEAR(rebuilt, matrix(i, j), 1e-5 * basis.values.front());
      ASSERT_NEAR(test::PlainDot(basis.vectors.Row(i), basis.vectors.Row(j)), i == j, 1e-5);
    }
  }
}

TEST_P(EigenbasisTest, RebuildsGramiansOfAnyRankAndScale) {
  for (const int64_t size : {1, 2, 3, 17, 37}) {
    for (const int64_t rank : {0, 1, 5, 50}) {
      for (const float deviation : {1e-15F, 1.0F, 1e15F}) {
        Matrix<float> gramian(size, size);
        kernels::Gramian(test::NormalMatrix(rank, size, size + rank, deviation).view(), gramian.view());
        SCOPED_TRACE(testing::Message() << size << " " << rank << " " << deviation);
        ExpectEigenbasisOf(gramian);
      }
    }
  }
}

TEST_P(EigenbasisTest, TakesRepeatedEigenvalues) {
  for (const float off_diagonal : {0.0F, 1.0F}) {
    Matrix<float> matrix(20, 20, off_diagonal);
    for (int64_t i = 0; i < 20; ++i) matrix(i, i) = 2;
    ExpectEigenbasisOf(matrix);
  }
}

}  // namespace
}  // namespace walnut::als
