// Symmetric matrices of which only the upper triangle is computed: their sums of outer products, and their solution.
#pragma once

#include <cstdint>
#include <span>

#include "core/arithmetic.h"
#include "core/buffer.h"
#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::kernels {

// A width that is a whole number of vectors on every target.
constexpr int64_t PaddedWidth(int64_t width) { return RoundUp(width, 16); }

// The system `lhs x = rhs` of a given size, padded with zeros so that no kernel needs a remainder loop. What lies
// below the diagonal of `lhs` means nothing.
class SymmetricSystem {
 public:
  static constexpr int kBand = 4;           // Rows that are worked on together.
  static constexpr int64_t kMaxChunk = 48;  // Entries that are gathered at once.

  // Both sides start as zero.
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

  // Copies the upper triangle of lhs to both triangles of `out`, [size, size]. With `past_caches`, it writes straight
  // to memory if `out` is whole cache lines, which spares reading them first.
  void CopyLhs(MatrixView<float> out, bool past_caches = false);

  // Replaces rhs by x, and destroys lhs. Returns whether lhs is positive definite in float32. If it is
  // only semi-definite, each unknown that depends on the earlier ones is set to zero, which still solves the system
  // if anything does.
  bool Solve();

 private:
  MatrixView<float> Padded() { return lhs_.view().Cols(0, lhs_.rows()); }

  int64_t size_;
  Matrix<float> lhs_;  // [padded, padded], and a gap after each row.
  Buffer<float> rhs_;
  Matrix<float> scratch_;  // Rows as long as those of lhs.
  Matrix<float> blocks_;   // Those on the diagonal of the Cholesky factor.
};

}  // namespace walnut::kernels
