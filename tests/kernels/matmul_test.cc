#include "kernels/matmul.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "kernels/parallel_matmul.h"
#include "support/every_target.h"
#include "support/matrices.h"

namespace walnut::kernels {
namespace {

using test::NormalMatrix;
using Sizes = std::array<int64_t, 3>;  // m, k, n

// Thirds, so that a double has bits that a float would lose.
template <typename T>
Matrix<T> RandomMatrix(int64_t rows, int64_t cols, uint64_t seed) {
  const Matrix<float> normal = NormalMatrix(rows, cols, seed);
  Matrix<T> matrix(rows, cols);
  std::transform(normal.view().data(), normal.view().data() + rows * cols, matrix.view().data(),
                 [](T x) { return x / 3; });
  return matrix;
}

template <typename T>
Matrix<T> Transpose(const Matrix<T>& matrix) {
  Matrix<T> result(matrix.cols(), matrix.rows());
  for (int64_t i = 0; i < matrix.rows(); ++i) {
    for (int64_t j = 0; j < matrix.cols(); ++j) result(j, i) = matrix(i, j);
  }
  return result;
}

template <typename T>
Matrix<double> PlainProduct(const Matrix<T>& a, const Matrix<T>& b) {
  Matrix<double> product(a.rows(), b.cols(), 0);
  for (int64_t i = 0; i < a.rows(); ++i) {
    double* sums = product.Row(i).data();
    for (int64_t p = 0; p < a.cols(); ++p) {
      const double left = a(i, p);
      const T* right = b.Row(p).data();
      for (int64_t j = 0, n = b.cols(); j < n; ++j) sums[j] += left * right[j];
    }
  }
  return product;
}

// Runs `multiply` on an output with a column on either side, which it must leave alone.
template <typename T, typename Multiply>
void ExpectProduct(const Matrix<double>& product, int64_t depth, const Multiply& multiply,
                   std::initializer_list<Write> writes = {Write::kOverwrite, Write::kAccumulate}) {
  const double tolerance = 8 * (depth + 1) * std::numeric_limits<T>::epsilon();
  for (const Write write : writes) {
    Matrix<T> storage(product.rows() + 1, product.cols() + 2, 3);  // Never empty, so its columns have addresses.
    const MatrixView<T> out = storage.view().Rows(0, product.rows());
    multiply(out.Cols(1, out.cols() - 1), write);
    const double start = write == Write::kAccumulate ? 3 : 0;
    for (int64_t i = 0; i < out.rows(); ++i) {
      ASSERT_TRUE(out.Row(i).front() == 3 && out.Row(i).back() == 3);
      const T* got = &out(i, 1);
      const double* want = product.Row(i).data();
      for (int64_t j = 0, n = product.cols(); j < n; ++j) {
        if (!(std::abs(got[j] - start - want[j]) <= tolerance)) FAIL() << "at " << i << ", " << j;
      }
    }
  }
}

template <typename T>
void CheckEveryForm(Sizes sizes) {
  const auto [m, k, n] = sizes;
  SCOPED_TRACE(testing::PrintToString(sizes));
  const Matrix<T> a = RandomMatrix<T>(m, k, 1);
  const Matrix<T> b = RandomMatrix<T>(k, n, 2);
  const Matrix<T> a_transpose = Transpose(a);
  const Matrix<T> b_transpose = Transpose(b);
  const Matrix<double> product = PlainProduct(a, b);
  for (const Operand<T>& left : {Operand<T>(a.view()), Transposed(a_transpose.view())}) {
    for (const Operand<T>& right : {Operand<T>(b.view()), Transposed(b_transpose.view())}) {
      const PackedMatrix<T> packed(right);
      ExpectProduct<T>(product, k, [&](MatrixView<T> out, Write write) { MatMul(left, right, out, write); });
      ExpectProduct<T>(product, k, [&](MatrixView<T> out, Write write) { MatMul(left, packed, out, write); });
    }
  }
}

using MatMulTest = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(MatMulTest);

TEST_P(MatMulTest, MatchesPlainCodeOnAwkwardSizes) {
  for (const Sizes sizes : std::initializer_list<Sizes>{{0, 3, 4},
                                                        {3, 0, 4},
                                                        {3, 4, 0},
                                                        {1, 1, 1},
                                                        {1, 130, 147},
                                                        {2, 17, 65},
                                                        {3, 33, 81},
                                                        {4, 7, 64},
                                                        {5, 64, 79},
                                                        {16, 259, 35},
                                                        {17, 5, 275},
                                                        {53, 515, 17},
                                                        {50, 31, 3},
                                                        {3, 35, 531}}) {
    CheckEveryForm<float>(sizes);
    CheckEveryForm<double>(sizes);
  }
}

// Cut by rows and columns, into blocks that are short enough to read `b` in place; by columns alone, with `b` too wide
// to be read in deep blocks; by depth; and into whole rows.
constexpr std::array<Sizes, 4> kSharedSizes = {{{263, 31, 133}, {3, 259, 709}, {21, 1543, 35}, {523, 23, 133}}};

TEST_P(MatMulTest, SharedProductsAddTheBiasOnce) {
  const RunScope scope({.threads = 4});
  for (const auto [m, k, n] : kSharedSizes) {
    const Matrix<float> a = RandomMatrix<float>(m, k, 1);
    const Matrix<float> b = RandomMatrix<float>(k, n, 2);
    const Matrix<float> bias = RandomMatrix<float>(1, n, 3);
    Matrix<double> want = PlainProduct(a, b);
    const auto expect = [&, depth = k](std::span<const float> added) {
      ExpectProduct<float>(want, depth,
                           [&](MatrixView<float> out, Write) { ParallelMatMul(a.view(), b.view(), out, added); },
                           {Write::kOverwrite});
    };
    expect({});
    for (int64_t i = 0; i < m; ++i) std::ranges::transform(want.Row(i), bias.Row(0), want.Row(i).begin(), std::plus());
    expect(bias.Row(0));
  }
}

TEST_P(MatMulTest, ResultDoesNotDependOnThreads) {
  for (const auto [m, k, n] : kSharedSizes) {
    for (const int form : {0, 1, 2, 3}) {
      const Matrix<float> a = form % 2 == 1 ? NormalMatrix(k, m, 1) : NormalMatrix(m, k, 1);
      const Matrix<float> b = form >= 2 ? NormalMatrix(n, k, 2) : NormalMatrix(k, n, 2);
      const Operand<float> left(a.view(), form % 2 == 1);
      const Operand<float> right(b.view(), form >= 2);
      const auto product = [&](int threads) {
        const RunScope scope({.threads = threads});
        Matrix<float> out(left.rows(), right.cols());
        ParallelMatMul(left, right, out.view());
        return std::move(out).Release();
      };
      EXPECT_TRUE(product(1) == product(4)) << m << " rows in form " << form;
    }
  }
}

// What lets the blocks of a shared product follow the number of threads.
TEST_P(MatMulTest, ReadingInPlaceSumsAsPackingDoes) {
  const Matrix<float> a = NormalMatrix(263, 300, 1);
  const Matrix<float> b = NormalMatrix(300, 83, 2);
  Matrix<float> tall(a.rows(), b.cols());
  MatMul(a.view(), b.view(), tall.view());
  Matrix<float> part(kFewRows + 1, b.cols());
  MatMul(a.view().Rows(0, part.rows()), b.view(), part.view());
  for (int64_t i = 0; i < part.rows(); ++i) EXPECT_TRUE(std::ranges::equal(part.Row(i), tall.Row(i)));
}

TEST_P(MatMulTest, PackedRowIsTheSameAloneAndInABatch) {
  const Matrix<float> a = NormalMatrix(23, 300, 1);
  const PackedMatrix<float> b(NormalMatrix(300, 83, 2).view());
  Matrix<float> together(23, 83);
  MatMul(a.view(), b, together.view());
  for (int64_t i = 0; i < a.rows(); ++i) {
    Matrix<float> alone(1, 83);
    MatMul(a.view().Rows(i, i + 1), b, alone.view());
    EXPECT_TRUE(std::ranges::equal(alone.Row(0), together.Row(i)));
  }
}

TEST_P(MatMulTest, ReadsNothingOutsideItsViews) {
  for (const int64_t side : {5, 19}) {
    Matrix<float> padded(side, side + 20, std::numeric_limits<float>::quiet_NaN());
    const MatrixView<float> ones = padded.view().Cols(1, side + 1);
    for (int64_t i = 0; i < side; ++i) std::ranges::fill(ones.Row(i), 1);
    for (const int form : {0, 1, 2, 3}) {
      Matrix<float> out(side, side);
      MatMul({ones, form % 2 == 1}, Operand<float>(ones, form >= 2), out.view());
      EXPECT_EQ(std::move(out).Release(), Buffer<float>(side * side, side));
    }
  }
}

}  // namespace
}  // namespace walnut::kernels
