#include "als/eigenbasis_sweep.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "als/row_blocks.h"
#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/sparse_product.h"
#include "kernels/symmetric.h"

namespace walnut::als {
namespace {

// Returns the size of a sweep's work, on a scale where a large matrix is 1 or more.
float Largeness(int64_t entries, int64_t factors) {
  return static_cast<float>(entries) * static_cast<float>(factors) * 0x1p-28F;
}

// On a large matrix most rows converge in two or three steps, and in one step once the factors settle. A small matrix
// gets a tighter tolerance, since it is quick anyway. A large matrix gets few epochs, so its rows overshoot, as in
// successive over-relaxation. That anticipates the other side's next update, which would move them further the same
// way.
kernels::Convergence ConvergenceFor(int64_t entries, int64_t factors) {
  const float size = Largeness(entries, factors);
  return {.max_steps = 16, .tolerance = 0.01F * std::clamp(size, 0.02F, 1.0F), .overshoot = size < 1 ? 0 : 0.15F};
}

kernels::PackedMatrix<float> PaddedAndPacked(MatrixView<const float> vectors) {
  Matrix<float> padded(vectors.rows(), kernels::PaddedWidth(vectors.cols()), 0);
  for (int64_t i = 0; i < vectors.rows(); ++i) CopyElements(vectors.Row(i), padded.Row(i));
  return kernels::PackedMatrix<float>(padded.view());
}

void CopyWithoutPadding(MatrixView<const float> padded, MatrixView<float> out) {
  for (int64_t i = 0; i < out.rows(); ++i) CopyElements(padded.Row(i).first(out.cols()), out.Row(i));
}

// In a direction where the factors have no variance, only rounding error remains. The floor keeps a division by that
// variance from amplifying the error.
std::vector<float> PaddedToNoiseFloor(std::vector<float> variances) {
  variances.resize(kernels::PaddedWidth(std::ssize(variances)));
  const float floor = 1e-6F * std::ranges::max(variances);
  for (float& variance : variances) variance = std::max(variance, floor);
  return variances;
}

// No factor exceeds the square root of the largest eigenvalue, so this unit fits them all into the range of half
// precision.
float HalfUnit(float largest_eigenvalue) { return std::max(std::sqrt(largest_eigenvalue) * 0x1p-12F, 0x1p-20F); }

// Returns Σ w_e a_e² over all entries.
double WeightedSquares(const kernels::SparseView& matrix) {
  if (matrix.weights.empty() && matrix.values.empty()) return static_cast<double>(matrix.entries());
  return SumOverRowBlocks(matrix, [&](int64_t begin, int64_t end) {
    double sum = 0;
    for (int64_t i = begin; i < end; ++i) {
      const kernels::SparseRow row = matrix.Row(i);
      for (int64_t e = 0; e < row.size(); ++e) sum += row.weight(e) * row.value(e) * row.value(e);
    }
    return sum;
  });
}

}  // namespace

std::vector<float> TypicalSquares(std::span<const int32_t> sample, MatrixView<const float> fixed) {
  std::vector<float> squares(fixed.cols());
  for (const int32_t row : sample) {
    const std::span<const float> factors = fixed.Row(row);
    for (int64_t j = 0; j < fixed.cols(); ++j)
      squares[j] += factors[j] * factors[j] / static_cast<float>(sample.size());
  }
  return squares;
}

EigenbasisSweep::EigenbasisSweep(const Eigenbasis& basis, const Objective& objective, SweepSize size)
    : objective_(objective),
      size_(size),
      variances_(PaddedToNoiseFloor(basis.values)),
      unit_(HalfUnit(basis.values.front())),
      rotation_(PaddedAndPacked(basis.vectors.view())) {}

Matrix<float> EigenbasisSweep::Rotated(MatrixView<const float> rows) const {
  Matrix<float> rotated(rows.rows(), rotation_.cols());
  kernels::MatMul<float>(rows, rotation_, rotated.view());
  return rotated;
}

void EigenbasisSweep::Rotate(MatrixView<float> rows,
                             FunctionRef<void(MatrixView<const float>, int64_t, int64_t)> use) const {
  ParallelFor(rows.rows(), 192, [&](int64_t begin, int64_t end) {
    const Matrix<float> rotated = Rotated(rows.Rows(begin, end));
    CopyWithoutPadding(rotated.view(), rows.Rows(begin, end));
    use(rotated.view(), begin, end);
  });
}

void EigenbasisSweep::RotateFixed(MatrixView<float> fixed, MatrixView<kernels::Half> halves) const {
  Rotate(fixed, [&](MatrixView<const float> rotated, int64_t begin, int64_t end) {
    kernels::RoundToHalves(rotated, unit_, halves.Rows(begin, end));
  });
}

void EigenbasisSweep::RotateFixed(MatrixView<float> fixed, MatrixView<int8_t> bytes, std::span<float> scales) const {
  Rotate(fixed, [&](MatrixView<const float> rotated, int64_t begin, int64_t end) {
    kernels::RoundToBytes(rotated, unit_, bytes.Rows(begin, end), scales.subspan(begin));
  });
}

void EigenbasisSweep::RotateWeights(MatrixView<float> weights) const {
  Rotate(weights, [](MatrixView<const float>, int64_t, int64_t) {});
}

double EigenbasisSweep::Improve(const kernels::SparseView& rows, const kernels::RoundedFactors& fixed,
                                std::vector<float> typical, MatrixView<float> solved, Stage& stage,
                                const SweepPrior& prior) const {
  typical = PaddedToNoiseFloor(std::move(typical));
  const kernels::DiagonalizedSide side{.factors = fixed,
                                       .unit = unit_,
                                       .gramian = variances_,
                                       .typical = typical,
                                       .unobserved_weight = static_cast<float>(objective_.unobserved_weight)};
  const kernels::Convergence convergence = ConvergenceFor(size_.entries, solved.cols());

  return SumOverRowBlocks(rows, [&](int64_t begin, int64_t end) {
    const kernels::SparseView block = rows.Rows(begin, end);
    std::vector<float> ridges(block.rows());
    for (int64_t i = 0; i < block.rows(); ++i) {
      ridges[i] = static_cast<float>(objective_.Ridge(block.Row(i).size(), size_.fixed_rows));
    }
    Matrix<float> solutions = Rotated(solved.Rows(begin, end));
    Matrix<float> means;
    if (prior.features.rows() > 0) {
      means = Matrix<float>(solutions.rows(), solutions.cols(), 0);
      kernels::SparseProduct(prior.features.Rows(begin, end), prior.weights, means.view().Cols(0, solved.cols()));
    }
    const double loss = kernels::ImproveRows(block, ridges, side, convergence, solutions.view(), means.view());
    CopyWithoutPadding(solutions.view(), solved.Rows(begin, end));
    stage.Advance(block.entries());
    return loss;
  });
}

SweepWorkspace::SweepWorkspace(const kernels::SparseView& matrix, int64_t most_rows, int64_t factors)
    : width_(kernels::PaddedWidth(factors)) {
  const bool are_bytes_shorter = kernels::ByteWidth(width_) < width_ * sizeof(kernels::Half);
  if (Largeness(matrix.entries(), factors) < 1 || !are_bytes_shorter) {
    halves_ = {most_rows, width_};
    return;
  }
  bytes_ = {most_rows, kernels::ByteWidth(width_)};
  scales_.resize(most_rows);
  // Bytes add about 0.0003 of Σ w_e a_e² to the loss, which is under 1% of this bound.
  least_loss_for_bytes_ = 0.05 * WeightedSquares(matrix);
}

kernels::RoundedFactors SweepWorkspace::RotateAndRound(const EigenbasisSweep& sweep, MatrixView<float> fixed) {
  if (scales_.empty()) {
    sweep.RotateFixed(fixed, halves_.view());
    return halves_.view();
  }
  sweep.RotateFixed(fixed, bytes_.view(), scales_);
  return kernels::ByteFactors{bytes_.view(), scales_};
}

void SweepWorkspace::NoteLoss(double loss) {
  if (scales_.empty() || loss >= least_loss_for_bytes_) return;
  const int64_t rows = bytes_.rows();
  bytes_ = {};
  scales_ = {};
  halves_ = {rows, width_};
}

double SweepInEigenbasis(const kernels::SparseView& rows, const Objective& objective, MatrixView<const float> gramian,
                         MatrixView<float> fixed, SweepWorkspace& workspace, MatrixView<float> solved, Stage& stage,
                         const SweepPrior& prior) {
  const EigenbasisSweep sweep(Diagonalize(gramian), objective, {.fixed_rows = fixed.rows(), .entries = rows.entries()});
  const kernels::RoundedFactors rounded = workspace.RotateAndRound(sweep, fixed);
  sweep.RotateWeights(prior.weights);
  std::vector<int32_t> sample(std::min(rows.entries(), kTypicalSamples));
  for (int64_t i = 0; i < std::ssize(sample); ++i) {
    sample[i] = rows.columns[rows.offsets[0] + i * rows.entries() / std::ssize(sample)];
  }
  const double loss = sweep.Improve(rows, rounded, TypicalSquares(sample, fixed), solved, stage, prior);
  workspace.NoteLoss(loss);
  return loss;
}

}  // namespace walnut::als
