// Builds symmetric linear systems from sums of outer products, and solves them. Only the upper triangle is computed.
#pragma once

#include <cstdint>
#include <span>

#include "core/arithmetic.h"
#include "core/buffer.h"
#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::kernels {

// Rounds a width up to a whole number of SIMD vectors on every target.
constexpr int64_t PaddedWidth(int64_t width) { return RoundUp(width, 16); }

// The system `lhs x = rhs` of a given size, padded with zeros so that no kernel needs a remainder loop. The elements
// below the diagonal of `lhs` are unspecified.
class SymmetricSystem {
 public:
  static constexpr int kBand = 4;           // The number of rows that are processed together.
  static constexpr int64_t kMaxChunk = 48;  // The most entries that are gathered at once.

  // Makes a system whose lhs and rhs are zero.
  explicit SymmetricSystem(int64_t size);

  int64_t size() const { return size_; }
  MatrixView<float> lhs() { return lhs_.view().Rows(0, size_).Cols(0, size_); }
  std::span<float> rhs() { return std::span(rhs_).first(size_); }

  // lhs = weight · gramian + ridge · I, and rhs = 0. `gramian` is [size, size], and is not read if `weight` is zero.
  void Reset(MatrixView<const float> gramian = {}, float weight = 0, float ridge = 0);

  // With f_e = factors[row.columns[e]], adds Σ w_e f_e f_eᵀ to lhs and Σ (w0 + w_e) a_e f_e to rhs. Meanwhile it
  // prefetches for a later call, whose columns begin with `upcoming`.
  void AddEntries(const SparseRow& row, MatrixView<const float> factors, float unobserved_weight,
                  std::span<const int32_t> upcoming = {});

  // Copies the upper triangle of lhs to both triangles of `out`, [size, size]. With `past_caches`, and if `out`
  // consists of whole cache lines, it uses streaming stores, which avoid reading those lines first.
  void CopyLhs(MatrixView<float> out, bool past_caches = false);

  // Replaces rhs by the solution x, and destroys lhs. Returns whether lhs is positive definite in float32. If lhs is
  // only semi-definite, each unknown that depends on earlier ones is set to zero, which still gives a solution if one
  // exists.
  bool Solve();

 private:
  MatrixView<float> Padded() { return lhs_.view().Cols(0, lhs_.rows()); }

  int64_t size_;
  Matrix<float> lhs_;  // [padded, padded], and a gap after each row.
  Buffer<float> rhs_;
  Matrix<float> scratch_;  // Working rows, each as long as a row of lhs.
  Matrix<float> blocks_;   // The diagonal blocks of the Cholesky factor.
};

}  // namespace walnut::kernels
