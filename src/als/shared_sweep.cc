#include "als/shared_sweep.h"

#include <algorithm>

#include "als/eigenbasis.h"
#include "als/row_blocks.h"
#include "kernels/dot.h"
#include "kernels/matmul.h"
#include "kernels/sparse_product.h"

namespace walnut::als {
namespace {

bool RowsShareOneMatrix(const kernels::SparseView& rows, const Objective& objective) {
  return objective.frequency_scaling == 0 && objective.unobserved_weight > 0 && !rows.weights.empty() &&
         std::ranges::all_of(rows.weights, [](float weight) { return weight == 0; });
}

// Returns (gramian + ridge · I)⁻¹, or nullopt if that matrix is ill-conditioned.
std::optional<kernels::PackedMatrix<float>> WellConditionedInverse(MatrixView<const float> gramian, float ridge) {
  constexpr float kMaxCondition = 1e4F;
  const Eigenbasis basis = Diagonalize(gramian);
  if (!(basis.values.front() + ridge < kMaxCondition * (basis.values.back() + ridge))) return std::nullopt;
  Matrix<float> scaled = basis.vectors;
  for (int64_t i = 0; i < scaled.rows(); ++i) {
    for (int64_t j = 0; j < scaled.cols(); ++j) scaled(i, j) /= basis.values[j] + ridge;
  }
  Matrix<float> inverse(gramian.rows(), gramian.cols());
  kernels::MatMul<float>(scaled.view(), kernels::Transposed(basis.vectors.view()), inverse.view());
  return kernels::PackedMatrix<float>(inverse.view());
}

}  // namespace

// With b = Σ a_e v, a row solves (VᵀV + ridge / w0) u = b, and its loss is then w0 (Σ a_e² − u · b).
std::optional<double> TrySharedSweep(const kernels::SparseView& rows, const Objective& objective,
                                     MatrixView<const float> gramian, MatrixView<const float> fixed,
                                     MatrixView<float> solved, Stage& stage) {
  if (!RowsShareOneMatrix(rows, objective)) return std::nullopt;
  const double w0 = objective.unobserved_weight;
  const auto inverse = WellConditionedInverse(gramian, static_cast<float>(objective.regularization / w0));
  if (!inverse) return std::nullopt;
  return SumOverRowBlocks(rows, [&](int64_t begin, int64_t end) {
    const kernels::SparseView block = rows.Rows(begin, end);
    Matrix<float> sums(block.rows(), fixed.cols());
    kernels::SparseProduct(block, fixed, sums.view());
    kernels::MatMul<float>(sums.view(), *inverse, solved.Rows(begin, end));
    double loss = 0;
    for (int64_t i = 0; i < block.rows(); ++i) {
      const kernels::SparseRow row = block.Row(i);
      loss += row.values.empty() ? static_cast<float>(row.size()) : kernels::Dot(row.values, row.values);
      loss -= kernels::Dot(solved.Row(begin + i), sums.Row(i));
    }
    stage.Advance(block.entries());
    return w0 * loss;
  });
}

}  // namespace walnut::als
