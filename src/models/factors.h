// Read-only matrices of weights, and the ways in which a changed model copies them.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "core/buffer.h"
#include "walnut/view.h"

namespace walnut::models {

// A read-only matrix with a row for each user, or for each item. Copies share it, and it may lie in a mapped file.
class Factors {
 public:
  Factors() = default;
  Factors(SharedArray<float> elements, int64_t width) : width_(width), elements_(std::move(elements)) {}
  explicit Factors(Matrix<float> matrix) : width_(matrix.cols()), elements_(std::move(matrix).Release()) {}
  explicit Factors(Buffer<float> column) : elements_(std::move(column)) {}

  int64_t width() const { return width_; }
  std::span<const float> elements() const { return elements_.span(); }
  MatrixView<const float> view() const { return {elements_.data(), std::ssize(elements_) / width_, width_}; }
  std::span<const float> Row(int64_t row) const { return view().Row(row); }

 private:
  int64_t width_ = 1;
  SharedArray<float> elements_;
};

// Returns a copy that has `rows` rows. The added rows are zero.
Matrix<float> Extended(MatrixView<const float> matrix, int64_t rows);

// Returns a matrix whose row i is matrix[rows[i]].
Matrix<float> GatherRows(MatrixView<const float> matrix, std::span<const int32_t> rows);

// Sets to[rows[i]] to from[i].
void ScatterRows(MatrixView<const float> from, std::span<const int32_t> rows, MatrixView<float> to);

// Returns 1 / |row| for each row, and zero for a row that is too short to have a direction.
Buffer<float> InverseNorms(MatrixView<const float> matrix);

}  // namespace walnut::models
