#include "models/wals/eigenbasis_sweep.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/matmul.h"
#include "kernels/symmetric.h"
#include "models/wals/eigenbasis.h"
#include "models/wals/row_blocks.h"

namespace walnut::wals {
namespace {

// On a large matrix most rows stop after two or three steps, and after one once the factors settle. A small one is
// solved more tightly, since nobody will wait for it.
kernels::Convergence ConvergenceFor(int64_t entries, int64_t factors) {
  const float size = static_cast<float>(entries) * static_cast<float>(factors) * 0x1p-28F;
  return {.max_steps = 16, .tolerance = 0.01F * std::clamp(size, 0.02F, 1.0F)};
}

// Multiplies rows by the eigenvectors, and pads the result with zeros to a whole number of vectors.
class Rotation {
 public:
  explicit Rotation(MatrixView<const float> vectors) {
    Matrix<float> padded(vectors.rows(), kernels::PaddedWidth(vectors.cols()), 0);
    for (int64_t i = 0; i < vectors.rows(); ++i) CopyElements(vectors.Row(i), padded.Row(i));
    packed_ = kernels::PackedMatrix<float>(padded.view());
  }

  Matrix<float> operator()(MatrixView<const float> rows) const {
    Matrix<float> rotated(rows.rows(), packed_.cols());
    kernels::MatMul<float>(rows, packed_, rotated.view());
    return rotated;
  }

 private:
  kernels::PackedMatrix<float> packed_;
};

void CopyWithoutPadding(MatrixView<const float> padded, MatrixView<float> out) {
  for (int64_t i = 0; i < out.rows(); ++i) CopyElements(padded.Row(i).first(out.cols()), out.Row(i));
}

// Where the factors have no variance, what remains is rounding error, and dividing by it would blow that up.
void RaiseToNoiseFloor(std::span<float> variances) {
  const float floor = 1e-6F * std::ranges::max(variances);
  for (float& variance : variances) variance = std::max(variance, floor);
}

// The mean square of each factor over an even sample of the entries.
std::vector<float> TypicalSquares(const kernels::SparseView& rows, MatrixView<const float> fixed) {
  const int64_t samples = std::min<int64_t>(rows.entries(), 2048);
  std::vector<float> squares(fixed.cols());
  for (int64_t sample = 0; sample < samples; ++sample) {
    const std::span<const float> factors = fixed.Row(rows.columns[rows.offsets[0] + sample * rows.entries() / samples]);
    for (int64_t j = 0; j < fixed.cols(); ++j) squares[j] += factors[j] * factors[j] / static_cast<float>(samples);
  }
  return squares;
}

// No factor is larger than the root of the largest eigenvalue, so this unit uses the range of half precision.
float HalfUnit(float largest_eigenvalue) { return std::max(std::sqrt(largest_eigenvalue) * 0x1p-12F, 0x1p-20F); }

}  // namespace

EigenbasisSweep::EigenbasisSweep(int64_t max_fixed_rows, int64_t factors)
    : halves_(max_fixed_rows, kernels::PaddedWidth(factors)) {}

double EigenbasisSweep::Run(const kernels::SparseView& rows, const Objective& objective,
                            MatrixView<const float> gramian, MatrixView<float> fixed, MatrixView<float> solved,
                            Stage& stage) {
  Eigenbasis basis = Diagonalize(gramian);
  const Rotation rotate(basis.vectors.view());
  const float unit = HalfUnit(basis.values.front());
  ParallelFor(fixed.rows(), 192, [&](int64_t begin, int64_t end) {
    const Matrix<float> rotated = rotate(fixed.Rows(begin, end));
    CopyWithoutPadding(rotated.view(), fixed.Rows(begin, end));
    kernels::RoundToHalves(rotated.view(), unit, halves_.view().Rows(begin, end));
  });

  std::vector<float> typical = TypicalSquares(rows, fixed);
  for (std::vector<float>* variances : {&basis.values, &typical}) {
    variances->resize(halves_.cols());
    RaiseToNoiseFloor(*variances);
  }
  const kernels::DiagonalizedSide side{.factors = halves_.view().Rows(0, fixed.rows()),
                                       .unit = unit,
                                       .gramian = basis.values,
                                       .typical = typical,
                                       .unobserved_weight = static_cast<float>(objective.unobserved_weight)};
  const kernels::Convergence convergence = ConvergenceFor(rows.entries(), fixed.cols());

  return SumOverRowBlocks(rows, [&](int64_t begin, int64_t end) {
    const kernels::SparseView block = rows.Rows(begin, end);
    std::vector<float> ridges(block.rows());
    for (int64_t i = 0; i < block.rows(); ++i) {
      ridges[i] = static_cast<float>(objective.Ridge(block.Row(i).size(), fixed.rows()));
    }
    Matrix<float> solutions = rotate(solved.Rows(begin, end));
    const double loss = kernels::ImproveRows(block, ridges, side, convergence, solutions.view());
    CopyWithoutPadding(solutions.view(), solved.Rows(begin, end));
    stage.Advance(block.entries());
    return loss;
  });
}

}  // namespace walnut::wals
