// Dense matrix products in float and double.
//
// All of these require a [m, k], b [k, n] and out [m, n], with `out` overlapping neither operand; only debug builds
// check the sizes. Any stride and alignment will do, and k == 0 gives a product of zero. The order of summation depends
// on the sizes, the strides and the SIMD target alone. Concurrent calls are safe if their outputs are disjoint.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/buffer.h"
#include "core/memory.h"
#include "walnut/view.h"

namespace walnut::kernels {

// One operand of a product: a view that is read either as it is or as its transpose.
template <typename T>
class Operand {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a plain view stands for itself.
  Operand(MatrixView<const T> stored, bool transposed = false) : stored_(stored), transposed_(transposed) {}
  Operand(MatrixView<T> stored) : stored_(stored) {}
  // NOLINTEND(google-explicit-constructor)

  MatrixView<const T> stored() const { return stored_; }
  bool transposed() const { return transposed_; }
  int64_t rows() const { return transposed_ ? stored_.cols() : stored_.rows(); }
  int64_t cols() const { return transposed_ ? stored_.rows() : stored_.cols(); }

  Operand Rows(int64_t begin, int64_t end) const {
    return {transposed_ ? stored_.Cols(begin, end) : stored_.Rows(begin, end), transposed_};
  }
  Operand Cols(int64_t begin, int64_t end) const {
    return {transposed_ ? stored_.Rows(begin, end) : stored_.Cols(begin, end), transposed_};
  }

 private:
  MatrixView<const T> stored_;
  bool transposed_ = false;
};

template <typename T>
Operand<std::remove_const_t<T>> Transposed(MatrixView<T> matrix) {
  return {matrix, true};
}

template <typename T>
Operand<T> Transposed(Operand<T> operand) {
  return {operand.stored(), !operand.transposed()};
}

// The number of elements in a cache line.
template <typename T>
inline constexpr int64_t kLine = kAlignment / sizeof(T);

// A copy of a right operand in the order that a product reads it, for use in many products. It is cut into panels that
// are one cache line wide, the last padded with zeros, so the layout suits every SIMD target.
template <typename T>
class PackedMatrix {
 public:
  PackedMatrix() = default;
  explicit PackedMatrix(Operand<T> matrix);

  int64_t rows() const { return rows_; }
  int64_t cols() const { return cols_; }
  const T* data() const { return panels_.data(); }  // [panel][row][kLine]

 private:
  Buffer<T> panels_;
  int64_t rows_ = 0;
  int64_t cols_ = 0;
};

// A product with at most this many rows sums in a different order, which needs no packing. Apart from crossing this
// limit, leaving out rows, or whole cache lines of columns, changes no bit of the remaining results.
inline constexpr int64_t kFewRows = 16;

enum class Write { kOverwrite, kAccumulate };

// Computes out = a b, or out += a b, on the calling thread. After its first large product, a thread keeps about 300 kB
// of scratch memory.
//
//   MatMul(Transposed(x), x, gramian.view(), Write::kAccumulate);
template <typename T>
void MatMul(std::type_identity_t<Operand<T>> a, std::type_identity_t<Operand<T>> b, MatrixView<T> out,
            Write write = Write::kOverwrite);

// Computes the product with a packed `b`. Each row of `out` then depends only on its own row of `a`, to the last bit.
// No scratch memory is needed unless `a` is transposed. `out` may cover only some columns from `first_col` on, a
// multiple of kLine<T>.
template <typename T>
void MatMul(std::type_identity_t<Operand<T>> a, const PackedMatrix<T>& b, MatrixView<T> out,
            Write write = Write::kOverwrite, int64_t first_col = 0);

// Computes out += a bᵀ for b [n, k], as dot products of rows. Like the packed MatMul, it keeps rows independent to the
// last bit and needs no scratch memory. It needs no packing either, but it is slower when `a` has many rows.
void AddRowDots(MatrixView<const float> a, MatrixView<const float> b, MatrixView<float> out);

}  // namespace walnut::kernels
