#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "core/buffer.h"
#include "walnut/view.h"

namespace walnut::models {

// A read-only matrix with a row for each user, or each item. Copies share it, and it may lie in a mapped file.
class Factors {
 public:
  Factors() = default;
  Factors(SharedArray<float> elements, int64_t width) : width_(width), elements_(std::move(elements)) {}
  explicit Factors(Matrix<float> matrix) : width_(matrix.cols()), elements_(std::move(matrix).Release()) {}

  int64_t width() const { return width_; }
  std::span<const float> elements() const { return elements_.span(); }
  MatrixView<const float> view() const { return {elements_.data(), std::ssize(elements_) / width_, width_}; }
  std::span<const float> Row(int64_t row) const { return view().Row(row); }

 private:
  int64_t width_ = 1;
  SharedArray<float> elements_;
};

// A copy with `rows` rows, of which the new ones are zero.
Matrix<float> Extended(MatrixView<const float> matrix, int64_t rows);

Matrix<float> GatherRows(MatrixView<const float> matrix, std::span<const int32_t> rows);

// The reverse: to[rows[i]] = from[i].
void ScatterRows(MatrixView<const float> from, std::span<const int32_t> rows, MatrixView<float> to);

// Zero for a row without a direction.
Buffer<float> InverseNorms(MatrixView<const float> matrix);

}  // namespace walnut::models
