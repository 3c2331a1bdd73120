// Copies operands into the order in which a tile reads them. Compiled once for each SIMD target.
#if defined(WALNUT_KERNELS_PACK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WALNUT_KERNELS_PACK_INL_H
#undef WALNUT_KERNELS_PACK_INL_H
#else
#define WALNUT_KERNELS_PACK_INL_H
#endif

#include <algorithm>
#include <cstring>

#include "core/arithmetic.h"
#include "core/prefetch.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {

// The number of lanes in 128 bits. Shuffles within such a block are cheap.
template <typename T>
inline constexpr int kBlockLanes = std::min<int>(16 / sizeof(T), kLanesOf<T>);

// Loads a vector whose 128-bit blocks come from `from`, `from + stride`, and so on.
template <class D>
HWY_INLINE hn::Vec<D> LoadBlocks(D d, const hn::TFromD<D>* from, [[maybe_unused]] int64_t stride) {
#if HWY_TARGET != HWY_SCALAR
  constexpr int kBlocks = hn::MaxLanes(D()) / kBlockLanes<hn::TFromD<D>>;
  if constexpr (kBlocks > 1) {
    const hn::Half<D> half;
    return hn::Combine(d, LoadBlocks(half, from + kBlocks / 2 * stride, stride), LoadBlocks(half, from, stride));
  }
#endif
  return hn::LoadU(d, from);
}

// Writes the transpose of kLanesOf<T> rows by kBlockLanes<T> columns, by default into a panel.
template <typename T>
HWY_INLINE void TransposeBlock(const T* from, int64_t stride, T* to, int64_t to_stride = kLine<T>) {
  const hn::ScalableTag<T> d;
  constexpr int kSide = kBlockLanes<T>;
  hn::Vec<decltype(d)> rows[kSide];
  WALNUT_UNROLL for (int i = 0; i < kSide; ++i) rows[i] = LoadBlocks(d, from + i * stride, kSide * stride);
#if HWY_TARGET != HWY_SCALAR
  WALNUT_UNROLL for (int round = 0; round < kSide / 2; ++round) {  // log2(kSide) perfect shuffles.
    hn::Vec<decltype(d)> shuffled[kSide];
    WALNUT_UNROLL for (int i = 0; i < kSide / 2; ++i) {
      shuffled[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + kSide / 2]);
      shuffled[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + kSide / 2]);
    }
    WALNUT_UNROLL for (int i = 0; i < kSide; ++i) rows[i] = shuffled[i];
  }
#endif
  WALNUT_UNROLL for (int i = 0; i < kSide; ++i) hn::StoreU(rows[i], d, to + i * to_stride);
}

// Packs at most kLine<T> rows into one panel, in which they become columns.
template <typename T>
void PackTransposedPanel(MatrixView<const T> from, T* panel) {
  const bool is_whole = from.rows() == kLine<T>;
  if (!is_whole) std::fill_n(panel, from.cols() * kLine<T>, T{0});
  int64_t p = 0;
  for (; is_whole && p + kBlockLanes<T> <= from.cols(); p += kBlockLanes<T>) {
    WALNUT_UNROLL for (int j = 0; j < kLine<T>; j += kLanesOf<T>) {
      TransposeBlock(&from(j, p), from.stride(), panel + p * kLine<T> + j);
    }
  }
  for (; p < from.cols(); ++p) {
    for (int64_t j = 0; j < from.rows(); ++j) panel[p * kLine<T> + j] = from(j, p);
  }
}

// Packs at most kLine<T> columns into one panel.
template <typename T>
HWY_INLINE void PackPanel(MatrixView<const T> from, T* panel) {
  const hn::ScalableTag<T> d;
  for (int64_t p = 0; p < from.rows(); ++p) {
    WALNUT_UNROLL for (int j = 0; j < kLine<T>; j += kLanesOf<T>) {
      const int64_t left = from.cols() - j;
      const auto vector = left >= kLanesOf<T> ? hn::LoadU(d, &from(p, j))
                          : left > 0          ? LoadFirst(d, &from(p, j), left)
                                              : hn::Zero(d);
      hn::StoreU(vector, d, panel + p * kLine<T> + j);
    }
  }
}

// Lays `b` out as a PackedMatrix does, in b.rows() * RoundUp(b.cols(), kLine<T>) elements.
template <typename T>
Panels<T> PackRight(Operand<T> b, T* to) {
  // Packs a few rows at a time, so that a wide matrix is read along its rows.
  const int64_t step = b.transposed() ? b.rows() : 8;
  for (int64_t p = 0; p < b.rows(); p += step) {
    const Operand<T> rows = b.Rows(p, std::min(p + step, b.rows()));
    for (int64_t j = 0; j < b.cols(); j += kLine<T>) {
      const MatrixView<const T> from = rows.Cols(j, std::min(j + kLine<T>, b.cols())).stored();
      T* panel = to + j * b.rows() + p * kLine<T>;
      b.transposed() ? PackTransposedPanel(from, panel) : PackPanel(from, panel);
    }
  }
  return {to, b.rows() * kLine<T>, kLine<T>};
}

// Cuts a left operand that is stored as [depth, m] into strips [depth][kTileRows<T>], the last padded with garbage.
template <typename T>
void PackTransposedLeft(MatrixView<const T> from, T* to) {
  constexpr int kRows = kTileRows<T>;
  constexpr int64_t kAhead = 16;  // These row segments are too short for the hardware prefetcher to follow.
  const int64_t whole = from.cols() / kRows * kRows;
  for (int64_t p = 0; p < from.rows(); ++p) {
    const T* row = from.Row(p).data();
    if (p + kAhead < from.rows()) {
      for (int64_t i = 0; i < from.cols(); i += kLine<T>) Prefetch(&from(p + kAhead, i));
      Prefetch(&from(p + kAhead, from.cols() - 1));
    }
    for (int64_t i = 0; i < whole; i += kRows)
      std::memcpy(to + i * from.rows() + p * kRows, row + i, kRows * sizeof(T));
    WALNUT_UNROLL for (int r = 0; r < kRows - 1; ++r) {
      if (whole + r < from.cols()) to[whole * from.rows() + p * kRows + r] = row[whole + r];
    }
  }
}

}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
