#pragma once

#include <cstdint>
#include <span>

#include "core/buffer.h"
#include "kernels/sparse_view.h"

namespace walnut::als {

// Owns the arrays of a kernels::SparseView.
struct SparseMatrix {
  Buffer<int64_t> offsets;
  Buffer<int32_t> columns;
  Buffer<float> weights;
  Buffer<float> values;

  kernels::SparseView view() const { return {offsets, columns, weights, values}; }
};

// Returns a copy of the given rows, in the given order.
SparseMatrix SelectRows(const kernels::SparseView& matrix, std::span<const int32_t> rows);

// Transposes in parallel. Each row of the result has its columns in ascending order.
SparseMatrix Transpose(const kernels::SparseView& matrix, int64_t column_count);

}  // namespace walnut::als
