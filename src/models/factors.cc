#include "models/factors.h"

#include <cmath>

#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/dot.h"

namespace walnut::models {

Matrix<float> Extended(MatrixView<const float> matrix, int64_t rows) {
  Matrix<float> extended(rows, matrix.cols(), 0);
  for (int64_t row = 0; row < matrix.rows(); ++row) CopyElements(matrix.Row(row), extended.Row(row));
  return extended;
}

Matrix<float> GatherRows(MatrixView<const float> matrix, std::span<const int32_t> rows) {
  Matrix<float> gathered(std::ssize(rows), matrix.cols());
  for (size_t i = 0; i < rows.size(); ++i) CopyElements(matrix.Row(rows[i]), gathered.Row(i));
  return gathered;
}

void ScatterRows(MatrixView<const float> from, std::span<const int32_t> rows, MatrixView<float> to) {
  for (size_t i = 0; i < rows.size(); ++i) CopyElements(from.Row(i), to.Row(rows[i]));
}

Buffer<float> InverseNorms(MatrixView<const float> matrix) {
  Buffer<float> inverses(matrix.rows());
  ParallelFor(matrix.rows(), 8192, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const float square = kernels::Dot(matrix.Row(row), matrix.Row(row));
      inverses[row] = std::isnormal(square) ? 1 / std::sqrt(square) : 0;
    }
  });
  return inverses;
}

}  // namespace walnut::models
