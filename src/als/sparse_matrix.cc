#include "als/sparse_matrix.h"

#include <algorithm>
#include <utility>

#include "core/arithmetic.h"
#include "core/parallel.h"

namespace walnut::als {

SparseMatrix SelectRows(const kernels::SparseView& matrix, std::span<const int32_t> rows) {
  SparseMatrix selected;
  selected.offsets.push_back(0);
  for (const int32_t index : rows) {
    const kernels::SparseRow row = matrix.Row(index);
    selected.columns.insert(selected.columns.end(), row.columns.begin(), row.columns.end());
    selected.weights.insert(selected.weights.end(), row.weights.begin(), row.weights.end());
    selected.values.insert(selected.values.end(), row.values.begin(), row.values.end());
    selected.offsets.push_back(std::ssize(selected.columns));
  }
  return selected;
}

// This is a counting sort by column, in which each band of rows counts its own entries and then places them.
SparseMatrix Transpose(const kernels::SparseView& matrix, int64_t column_count) {
  // The number of bands is limited so that their counters take no more memory than the entries.
  const int64_t max_bands = std::clamp<int64_t>(matrix.entries() / (2 * column_count + 1), 1, ThreadCount());
  const int64_t band_rows = std::max<int64_t>(CeilDiv(matrix.rows(), max_bands), 1);
  Matrix<int64_t> cursors(CeilDiv(matrix.rows(), band_rows), column_count, 0);
  ParallelFor(matrix.rows(), band_rows, [&](int64_t begin, int64_t end) {
    const std::span<int64_t> counts = cursors.Row(begin / band_rows);
    for (int64_t e = matrix.offsets[begin]; e < matrix.offsets[end]; ++e) ++counts[matrix.columns[e]];
  });

  SparseMatrix result{.offsets = Buffer<int64_t>(column_count + 1, 0),
                      .columns = Buffer<int32_t>(matrix.entries()),
                      .weights = Buffer<float>(matrix.weights.empty() ? 0 : matrix.entries()),
                      .values = Buffer<float>(matrix.values.empty() ? 0 : matrix.entries())};
  int64_t placed = 0;
  for (int64_t column = 0; column < column_count; ++column) {
    for (int64_t band = 0; band < cursors.rows(); ++band) placed += std::exchange(cursors(band, column), placed);
    result.offsets[column + 1] = placed;
  }

  ParallelFor(matrix.rows(), band_rows, [&](int64_t begin, int64_t end) {
    const std::span<int64_t> cursor = cursors.Row(begin / band_rows);
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t e = matrix.offsets[row]; e < matrix.offsets[row + 1]; ++e) {
        const int64_t slot = cursor[matrix.columns[e]]++;
        result.columns[slot] = static_cast<int32_t>(row);
        if (!matrix.weights.empty()) result.weights[slot] = matrix.weights[e];
        if (!matrix.values.empty()) result.values[slot] = matrix.values[e];
      }
    }
  });
  return result;
}

}  // namespace walnut::als
