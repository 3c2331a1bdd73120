// A block of the right operand stays in the L2 cache, while strips of the left one pass through L1.
#include "kernels/matmul.h"

#include <algorithm>
#include <cassert>

#include "core/arithmetic.h"
#include "core/dispatch.h"
#include "core/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/pack-inl.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kBlockDepth = 256;
constexpr int64_t kBlockPanels = 16;
constexpr int64_t kBlockRows = 48;      // Of a transposed left operand: whole strips, and whole cache lines.
constexpr int64_t kPrefetchDepth = 64;  // A shallower tile is over too soon to hide a fetch.

template <typename T>
T* RightScratch() {
  thread_local Buffer<T> scratch(kBlockDepth * kBlockPanels * kLine<T>);
  return scratch.data();
}

template <typename T>
T* LeftScratch() {
  thread_local Buffer<T> scratch(kBlockDepth * kBlockRows);
  return scratch.data();
}

template <typename T, int kRows, int kPanels>
HWY_INLINE void MultiplyTile(Strip<T> a, Panels<T> b, int64_t depth, T* out, int64_t stride, Write write) {
  const hn::ScalableTag<T> d;
  // A lone panel is one stream, on which the hardware's prefetcher falls behind if it comes from beyond the L2 cache.
  constexpr int kAhead = HWY_TARGET == HWY_AVX2 && kPanels == 1 ? 24 : 0;
  const OuterTile<T, kRows, kPanels, kAhead> tile(a, b, depth);
  WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
    WALNUT_UNROLL for (int v = 0; v < tile.kVectors; ++v) {
      T* to = out + r * stride + v * kLanesOf<T>;
      hn::StoreU(write == Write::kAccumulate ? hn::Add(hn::LoadU(d, to), tile.sums[r][v]) : tile.sums[r][v], d, to);
    }
  }
}

// One panel, of which `out` may take only the first columns.
template <typename T, int kRows>
HWY_INLINE void MultiplyEdge(Strip<T> a, Panels<T> b, int64_t depth, MatrixView<T> out, Write write) {
  const hn::ScalableTag<T> d;
  T sums[kRows][kLine<T>];
  MultiplyTile<T, kRows, 1>(a, b, depth, sums[0], kLine<T>, Write::kOverwrite);
  for (int r = 0; r < kRows; ++r) {
    for (int64_t j = 0; j < out.cols(); j += kLanesOf<T>) {
      const int64_t count = std::min<int64_t>(kLanesOf<T>, out.cols() - j);
      auto sum = hn::LoadU(d, &sums[r][j]);
      if (write == Write::kAccumulate) sum = hn::Add(LoadFirst(d, &out(r, j), count), sum);
      count == kLanesOf<T> ? hn::StoreU(sum, d, &out(r, j)) : StoreFirst(sum, d, &out(r, j), count);
    }
  }
}

template <int kRows, int kLines, typename T>
HWY_INLINE void PrefetchTile(const T* from, int64_t stride) {
  WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
    WALNUT_UNROLL for (int line = 0; line < kLines; ++line) Prefetch(from + r * stride + line * kLine<T>);
  }
}

// A strip's rows are too short for the hardware to foresee, so with `fetch_next` each tile asks for its share of the
// strip below, which must be as tall.
template <typename T, int kRows>
HWY_NOINLINE void MultiplyStrip(Strip<T> a, Panels<T> b, int64_t depth, MatrixView<T> out, Write write,
                                bool fetch_next) {
  constexpr int kPanels = TilePanels<T>(kRows);
  constexpr int64_t kWidth = kPanels * kLine<T>;
  int64_t j = 0;
  for (; j + kWidth <= out.cols(); j += kWidth) {
    if (kRows == kTileRows<T> && fetch_next) {
      PrefetchTile<kRows, kPanels>(&out(0, j) + kRows * out.stride(), out.stride());
      if (a.depth_stride == 1 && j + kWidth <= depth) {
        PrefetchTile<kRows, kPanels>(a.data + kRows * a.row_stride + j, a.row_stride);
      }
    }
    MultiplyTile<T, kRows, kPanels>(a, b.From(j / kLine<T>, 0), depth, &out(0, j), out.stride(), write);
  }
  for (; j < out.cols(); j += kLine<T>) {
    MultiplyEdge<T, kRows>(a, b.From(j / kLine<T>, 0), depth, out.Cols(j, std::min(j + kLine<T>, out.cols())), write);
  }
}

// `a` is the first strip, and the others follow every `strip_stride` elements.
template <typename T>
void MultiplyStrips(Strip<T> a, int64_t strip_stride, Panels<T> b, int64_t depth, MatrixView<T> out, Write write) {
  for (int64_t i = 0; i < out.rows(); i += kTileRows<T>) {
    const MatrixView<T> rows = out.Rows(i, std::min(i + kTileRows<T>, out.rows()));
    const Strip<T> strip = {a.data + i / kTileRows<T> * strip_stride, a.row_stride, a.depth_stride};
    const bool fetch_next = out.rows() > kFewRows && depth >= kPrefetchDepth && i + 2 * kTileRows<T> <= out.rows();
    WithConstant<kTileRows<T>>(
        rows.rows(), [&](auto height) { MultiplyStrip<T, height>(strip, b, depth, rows, write, fetch_next); });
  }
}

// All of `a`, at most kBlockDepth deep, times a block of the right operand.
template <typename T>
void MultiplyBlock(Operand<T> a, Panels<T> b, MatrixView<T> out, Write write) {
  const MatrixView<const T> stored = a.stored();
  const int64_t depth = a.cols();
  if (!a.transposed()) {
    return MultiplyStrips({stored.data(), stored.stride(), 1}, kTileRows<T> * stored.stride(), b, depth, out, write);
  }
  T* packed = LeftScratch<T>();
  for (int64_t i = 0; i < a.rows(); i += kBlockRows) {
    const int64_t end = std::min(i + kBlockRows, a.rows());
    PackTransposedLeft(stored.Cols(i, end), packed);
    MultiplyStrips({packed, 1, kTileRows<T>}, kTileRows<T> * depth, b, depth, out.Rows(i, end), write);
  }
}

// Of the right operand.
template <typename T>
struct BlockSize {
  int64_t depth = kBlockDepth;
  int64_t width = kBlockPanels * kLine<T>;
};

// `block(p, p_end, j, j_end)` gives the panels of those rows and columns of the right operand.
template <typename T, typename Block>
void MultiplyBlocks(Operand<T> a, const Block& block, MatrixView<T> out, Write write, BlockSize<T> size = {}) {
  for (int64_t j = 0; j < out.cols(); j += size.width) {
    const int64_t j_end = std::min(j + size.width, out.cols());
    for (int64_t p = 0; p < a.cols(); p += size.depth) {
      const int64_t p_end = std::min(p + size.depth, a.cols());
      MultiplyBlock(a.Cols(p, p_end), block(p, p_end, j, j_end), out.Cols(j, j_end),
                    p == 0 ? write : Write::kAccumulate);
    }
  }
}

template <typename T>
void PackAndMultiply(Operand<T> a, Operand<T> b, MatrixView<T> out, Write write) {
  const auto pack = [b](int64_t p, int64_t p_end, int64_t j, int64_t j_end) {
    return PackRight(b.Rows(p, p_end).Cols(j, j_end), RightScratch<T>());
  };
  MultiplyBlocks(a, pack, out, write);
}

// Whether the rows lie so close that a block of them spreads over the L2 cache as well as a packed copy would.
template <typename T>
bool IsCompact(MatrixView<const T> b) {
  return b.stride() * sizeof(T) <= 2048;
}

// Reads the whole panels of `b` where they lie. A compact `b` gives the bits that packing it would. Any other is taken
// a few rows at a time, which the hardware prefetcher follows.
template <typename T>
void MultiplyInPlace(Operand<T> a, MatrixView<const T> b, MatrixView<T> out, Write write) {
  constexpr int64_t kStreams = 32;
  const int64_t whole = b.cols() / kLine<T> * kLine<T>;
  const auto locate = [b](int64_t p, int64_t, int64_t j, int64_t) { return Panels<T>{&b(p, j), kLine<T>, b.stride()}; };
  MultiplyBlocks(a, locate, out.Cols(0, whole), write, IsCompact(b) ? BlockSize<T>{} : BlockSize<T>{kStreams, whole});
  if (whole < b.cols()) PackAndMultiply<T>(a, b.Cols(whole, b.cols()), out.Cols(whole, b.cols()), write);
}

template <typename T, int kRows>
HWY_NOINLINE void DotStrip(MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> out, Write write) {
  constexpr hn::CappedTag<T, kDotCols> four;
  for (int64_t j = 0; j < b.rows(); j += kDotCols) {
    DotTile<T, kRows> tile;
    tile.Add(a, 0, b, j);
    WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
      T sums[kDotCols];
      tile.Sum(r, sums);
      if (j + kDotCols <= b.rows()) {
        WALNUT_UNROLL for (int c = 0; c < kDotCols; c += std::min(kDotCols, kLanesOf<T>)) {
          const auto sum = hn::LoadU(four, sums + c);
          T* to = &out(r, j + c);
          hn::StoreU(write == Write::kAccumulate ? hn::Add(hn::LoadU(four, to), sum) : sum, four, to);
        }
      } else {
        for (int64_t c = j; c < b.rows(); ++c) out(r, c) = sums[c - j] + (write == Write::kAccumulate ? out(r, c) : 0);
      }
    }
  }
}

// out = a bᵀ, by blocks of `b` that stay in the cache while every strip of `a` meets them.
template <typename T>
void MultiplyByDots(MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> out, Write write) {
  constexpr int64_t kStep = 32;
  for (int64_t j = 0; j < b.rows(); j += kStep) {
    const int64_t j_end = std::min(j + kStep, b.rows());
    for (int64_t i = 0; i < a.rows(); i += kDotRows) {
      const int64_t i_end = std::min(i + kDotRows, a.rows());
      WithConstant<kDotRows>(i_end - i, [&](auto height) {
        DotStrip<T, height>(a.Rows(i, i_end), b.Rows(j, j_end), out.Rows(i, i_end).Cols(j, j_end), write);
      });
    }
  }
}

template <typename T>
void Multiply(Operand<T> a, Operand<T> b, MatrixView<T> out, Write write) {
  // Packing pays once enough strips share the copy, and sooner for a narrow tile, which reads one line from each row.
  const int64_t most_in_place = IsCompact(b.stored()) ? 64 * TilePanels<T>(kTileRows<T>) : kFewRows;
  if (!b.transposed() && a.rows() <= most_in_place) return MultiplyInPlace(a, b.stored(), out, write);
  if (!a.transposed() && a.rows() <= kFewRows) return MultiplyByDots(a.stored(), b.stored(), out, write);
  PackAndMultiply(a, b, out, write);
}

template <typename T>
void MultiplyPacked(Operand<T> a, const PackedMatrix<T>& b, MatrixView<T> out, Write write, int64_t first_col) {
  const Panels<T> panels = PanelsOf(b).From(first_col / kLine<T>, 0);
  const auto locate = [panels](int64_t p, int64_t, int64_t j, int64_t) { return panels.From(j / kLine<T>, p); };
  MultiplyBlocks(a, locate, out, write);
}

// Highway exports functions, not templates.
void MultiplyFloat(Operand<float> a, Operand<float> b, MatrixView<float> out, Write write) {
  Multiply(a, b, out, write);
}
void MultiplyDouble(Operand<double> a, Operand<double> b, MatrixView<double> out, Write write) {
  Multiply(a, b, out, write);
}
void MultiplyPackedFloat(Operand<float> a, const PackedMatrix<float>& b, MatrixView<float> out, Write write,
                         int64_t first_col) {
  MultiplyPacked(a, b, out, write, first_col);
}
void MultiplyPackedDouble(Operand<double> a, const PackedMatrix<double>& b, MatrixView<double> out, Write write,
                          int64_t first_col) {
  MultiplyPacked(a, b, out, write, first_col);
}
void AddRowDots(MatrixView<const float> a, MatrixView<const float> b, MatrixView<float> out) {
  MultiplyByDots(a, b, out, Write::kAccumulate);
}
void PackFloat(Operand<float> b, float* to) { PackRight(b, to); }
void PackDouble(Operand<double> b, double* to) { PackRight(b, to); }

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {
namespace {

HWY_EXPORT(MultiplyFloat);
HWY_EXPORT(MultiplyDouble);
HWY_EXPORT(MultiplyPackedFloat);
HWY_EXPORT(MultiplyPackedDouble);
HWY_EXPORT(AddRowDots);
HWY_EXPORT(PackFloat);
HWY_EXPORT(PackDouble);

// The one of two functions that takes T.
template <typename T>
auto For(auto for_float, auto for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

// Completes a product that has no terms, and says whether it was one.
template <typename T>
bool FinishIfEmpty(int64_t depth, MatrixView<T> out, Write write) {
  if (out.empty()) return true;
  if (depth > 0) return false;
  for (int64_t i = 0; write == Write::kOverwrite && i < out.rows(); ++i) std::ranges::fill(out.Row(i), T{0});
  return true;
}

}  // namespace

template <typename T>
PackedMatrix<T>::PackedMatrix(Operand<T> matrix)
    : panels_(matrix.rows() * RoundUp(matrix.cols(), kLine<T>)), rows_(matrix.rows()), cols_(matrix.cols()) {
  if (!panels_.empty()) For<T>(WALNUT_DISPATCH(PackFloat), WALNUT_DISPATCH(PackDouble))(matrix, panels_.data());
}

template <typename T>
void MatMul(std::type_identity_t<Operand<T>> a, std::type_identity_t<Operand<T>> b, MatrixView<T> out, Write write) {
  assert(a.rows() == out.rows() && a.cols() == b.rows() && b.cols() == out.cols());
  if (FinishIfEmpty(a.cols(), out, write)) return;
  For<T>(WALNUT_DISPATCH(MultiplyFloat), WALNUT_DISPATCH(MultiplyDouble))(a, b, out, write);
}

template <typename T>
void MatMul(std::type_identity_t<Operand<T>> a, const PackedMatrix<T>& b, MatrixView<T> out, Write write,
            int64_t first_col) {
  assert(a.rows() == out.rows() && a.cols() == b.rows() && first_col + out.cols() <= b.cols());
  if (FinishIfEmpty(a.cols(), out, write)) return;
  For<T>(WALNUT_DISPATCH(MultiplyPackedFloat), WALNUT_DISPATCH(MultiplyPackedDouble))(a, b, out, write, first_col);
}

void AddRowDots(MatrixView<const float> a, MatrixView<const float> b, MatrixView<float> out) {
  assert(a.rows() == out.rows() && a.cols() == b.cols() && b.rows() == out.cols());
  if (!FinishIfEmpty(a.cols(), out, Write::kAccumulate)) WALNUT_DISPATCH(AddRowDots)(a, b, out);
}

template class PackedMatrix<float>;
template class PackedMatrix<double>;
template void MatMul<float>(Operand<float>, Operand<float>, MatrixView<float>, Write);
template void MatMul<float>(Operand<float>, const PackedMatrix<float>&, MatrixView<float>, Write, int64_t);
template void MatMul<double>(Operand<double>, Operand<double>, MatrixView<double>, Write);
template void MatMul<double>(Operand<double>, const PackedMatrix<double>&, MatrixView<double>, Write, int64_t);

}  // namespace walnut::kernels
#endif
