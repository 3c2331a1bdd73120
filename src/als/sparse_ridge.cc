#include "als/sparse_ridge.h"

#include <utility>

#include "als/row_blocks.h"
#include "core/parallel.h"
#include "kernels/dot.h"
#include "kernels/rowwise.h"
#include "kernels/sparse_product.h"

namespace walnut::als {
namespace {

constexpr int kStepsFromZero = 24;

// Returns the sum of `body(row)` over the rows, computed in parallel.
template <typename Body>
double SumOverRows(int64_t rows, const Body& body) {
  return ParallelSum(rows, 2048, [&](int64_t begin, int64_t end) {
    double sum = 0;
    for (int64_t row = begin; row < end; ++row) sum += body(row);
    return sum;
  });
}

// Sets x = a x + b y.
void CombineRows(float a, MatrixView<float> x, float b, MatrixView<const float> y) {
  ParallelFor(x.rows(), 2048, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) kernels::Combine(a, x.Row(row), b, y.Row(row), x.Row(row));
  });
}

}  // namespace

void MultiplySparse(const kernels::SparseView& rows, MatrixView<const float> dense, MatrixView<float> out) {
  SumOverRowBlocks(rows, [&](int64_t begin, int64_t end) {
    kernels::SparseProduct(rows.Rows(begin, end), dense, out.Rows(begin, end));
    return 0.0;
  });
}

SparseRidge::SparseRidge(const kernels::SparseView& inputs, int64_t width, std::span<const float> row_weights)
    : inputs_(inputs), weighted_columns_(Transpose(inputs, width)), diagonal_(width) {
  ParallelFor(width, 1024, [&](int64_t begin, int64_t end) {
    for (int64_t column = begin; column < end; ++column) {
      double squares = 0;
      for (int64_t e = weighted_columns_.offsets[column]; e < weighted_columns_.offsets[column + 1]; ++e) {
        const float value = weighted_columns_.values[e];
        weighted_columns_.values[e] *= row_weights[weighted_columns_.columns[e]];
        squares += value * weighted_columns_.values[e];
      }
      diagonal_[column] = static_cast<float>(squares);
    }
  });
}

// All k columns of W have the same matrix, so they step together as one vector.
void SparseRidge::Improve(MatrixView<const float> targets, double penalty, int steps,
                          MatrixView<float> coefficients) const {
  const int64_t width = coefficients.rows();
  const auto ridge = static_cast<float>(penalty);
  Matrix<float> outputs(targets.rows(), targets.cols());
  Matrix<float> residual(width, targets.cols());
  Matrix<float> direction(width, targets.cols(), 0);
  Matrix<float> product(width, targets.cols());

  MultiplySparse(inputs_, coefficients, outputs.view());
  CombineRows(-1, outputs.view(), 1, targets);
  MultiplySparse(weighted_columns_.view(), outputs.view(), residual.view());
  CombineRows(1, residual.view(), -ridge, coefficients);

  double slope = 0;  // residual · preconditioned residual
  for (int step = 0; step < steps; ++step) {
    const double previous_slope =
        std::exchange(slope, SumOverRows(width, [&](int64_t j) {
                        return kernels::Dot(residual.Row(j), residual.Row(j)) / (diagonal_[j] + ridge);
                      }));
    if (!(slope > 0)) return;
    const auto momentum = static_cast<float>(step == 0 ? 0 : slope / previous_slope);
    ParallelFor(width, 2048, [&](int64_t begin, int64_t end) {
      for (int64_t j = begin; j < end; ++j) {
        kernels::Combine(momentum, direction.Row(j), 1 / (diagonal_[j] + ridge), residual.Row(j), direction.Row(j));
      }
    });
    MultiplySparse(inputs_, direction.view(), outputs.view());
    MultiplySparse(weighted_columns_.view(), outputs.view(), product.view());
    CombineRows(1, product.view(), ridge, direction.view());
    const double curvature =
        SumOverRows(width, [&](int64_t j) { return kernels::Dot(direction.Row(j), product.Row(j)); });
    if (!(curvature > 0)) return;
    const auto length = static_cast<float>(slope / curvature);
    CombineRows(1, coefficients, length, direction.view());
    CombineRows(1, residual.view(), -length, product.view());
  }
}

Matrix<float> SparseRidge::Solve(MatrixView<const float> targets, double penalty) const {
  Matrix<float> coefficients(std::ssize(diagonal_), targets.cols(), 0);
  Improve(targets, penalty, kStepsFromZero, coefficients.view());
  return coefficients;
}

}  // namespace walnut::als
