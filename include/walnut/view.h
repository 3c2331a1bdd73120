#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace walnut {

// A non-owning view of a row-major matrix. Rows start `stride` elements apart.
template <typename T>
class MatrixView {
 public:
  MatrixView() = default;
  MatrixView(T* data, int64_t rows, int64_t cols) : MatrixView(data, rows, cols, cols) {}
  MatrixView(T* data, int64_t rows, int64_t cols, int64_t stride)
      : data_(data), rows_(rows), cols_(cols), stride_(stride) {}

  template <typename U>
    requires std::is_same_v<const U, T>
  MatrixView(MatrixView<U> other)  // NOLINT(google-explicit-constructor): adds const, as a span does.
      : MatrixView(other.data(), other.rows(), other.cols(), other.stride()) {}

  T* data() const { return data_; }
  int64_t rows() const { return rows_; }
  int64_t cols() const { return cols_; }
  int64_t stride() const { return stride_; }
  bool empty() const { return rows_ == 0 || cols_ == 0; }

  T& operator()(int64_t row, int64_t col) const {
    assert(0 <= row && row < rows_ && 0 <= col && col < cols_);
    return data_[row * stride_ + col];
  }

  std::span<T> Row(int64_t row) const {
    assert(0 <= row && row < rows_);
    return {data_ + row * stride_, static_cast<size_t>(cols_)};
  }

  // Returns a view of the rows [begin, end).
  MatrixView Rows(int64_t begin, int64_t end) const {
    assert(0 <= begin && begin <= end && end <= rows_);
    return {data_ + begin * stride_, end - begin, cols_, stride_};
  }

  // Returns a view of the columns [begin, end).
  MatrixView Cols(int64_t begin, int64_t end) const {
    assert(0 <= begin && begin <= end && end <= cols_);
    return {data_ + begin, rows_, end - begin, stride_};
  }

 private:
  T* data_ = nullptr;
  int64_t rows_ = 0;
  int64_t cols_ = 0;
  int64_t stride_ = 0;
};

}  // namespace walnut
