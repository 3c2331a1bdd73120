// Random matrices, and plain float64 algebra to check the kernels against.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::test {

Matrix<float> NormalMatrix(int64_t rows, int64_t cols, uint64_t seed, float deviation = 1);

double PlainDot(std::span<const float> a, std::span<const float> b);

// Owns a kernels::SparseView's arrays.
struct Sparse {
  std::vector<int64_t> offsets = {0};
  std::vector<int32_t> columns;
  std::vector<float> weights;
  std::vector<float> values;

  kernels::SparseView view() const { return {offsets, columns, weights, values}; }
};

// Row i has sizes[i] distinct columns. Unless `weighted`, all weights and values are left to be 1.
Sparse RandomSparse(std::span<const int64_t> sizes, int64_t columns, bool weighted, uint64_t seed);

// The WALS system of one row, summed cell by cell, and its solution by Gaussian elimination.
class PlainSystem {
 public:
  PlainSystem(const kernels::SparseRow& row, MatrixView<const float> factors, double unobserved_weight, double ridge);

  std::vector<double> Solve() const;

  // The row's weighted squared error over all columns, and its penalty.
  double Loss(std::span<const float> x) const;

 private:
  Matrix<double> augmented_;  // [k, k + 1]
  double loss_at_zero_ = 0;
};

}  // namespace walnut::test
