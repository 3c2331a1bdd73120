// A block of the right operand stays in the L2 cache, while strips of the left one pass through L1.
//
// Views go from function to function by reference. A copy of one that was just made stalls the CPU until its stores are
// done, which shows in the time of a small product.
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

// A product this shallow mostly waits for the lines of its output, and its left operand is too small to be worth
// packing.
constexpr int64_t kShallow = 16;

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

// With kFetches, it prefetches the panel that lies `ahead` elements beyond its first.
template <typename T, int kRows, int kPanels, bool kFetches = false>
HWY_INLINE void MultiplyTile(Strip<T> a, Panels<T> b, int64_t depth, T* out, int64_t stride, Write write,
                             int64_t ahead = 0) {
  const hn::ScalableTag<T> d;
  const OuterTile<T, kRows, kPanels> tile(a, b, depth, [&](const T* row) {
    // A lone panel is one stream, on which the hardware's prefetcher falls behind if it comes from beyond the L2 cache.
    if constexpr (HWY_TARGET == HWY_AVX2 && kPanels == 1) Prefetch<Cache::kFirst>(row + 24 * b.depth_stride);
    if constexpr (kFetches) Prefetch(row + ahead);
  });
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

// A strip's rows are too short for the hardware to foresee, so with `fetch_next` each tile asks for its share of the
// strip below, which must be as tall. A shallow tile asks for the next one's output instead.
template <typename T, int kRows>
HWY_NOINLINE void MultiplyStrip(const Strip<T>& a, const Panels<T>& b, int64_t depth, const MatrixView<T>& out,
                                Write write, bool fetch_next, int64_t ahead) {
  constexpr int kPanels = TilePanels<T>(kRows);
  constexpr int64_t kWidth = kPanels * kLine<T>;
  constexpr bool kCanFetch = kRows > 3 && kPanels > 1;
  int64_t j = 0;
  for (; j + kWidth <= out.cols(); j += kWidth) {
    if (kRows == kTileRows<T> && fetch_next) {
      PrefetchTile<kRows, kPanels>(&out(0, j) + kRows * out.stride(), out.stride());
      if (a.depth_stride == 1 && j + kWidth <= depth) {
        PrefetchTile<kRows, kPanels>(a.data + kRows * a.row_stride + j, a.row_stride);
      }
    }
    if (kRows == kTileRows<T> && depth <= kShallow) {
      const T* next = j + 2 * kWidth <= out.cols() ? &out(0, j + kWidth) : out.data() + kRows * out.stride();
      PrefetchTile<kRows, kPanels, Cache::kFirst>(next, out.stride());
    }
    const Panels<T> panels = b.From(j / kLine<T>, 0);
    if (kCanFetch && ahead != 0) {
      MultiplyTile<T, kRows, kPanels, kCanFetch>(a, panels, depth, &out(0, j), out.stride(), write, ahead);
    } else {
      MultiplyTile<T, kRows, kPanels>(a, panels, depth, &out(0, j), out.stride(), write);
    }
  }
  for (; j < out.cols(); j += kLine<T>) {
    MultiplyEdge<T, kRows>(a, b.From(j / kLine<T>, 0), depth, out.Cols(j, std::min(j + kLine<T>, out.cols())), write);
  }
}

// A block of the right operand, and how many elements further on the next one starts, or 0 if there is none to fetch.
template <typename T>
struct Block {
  Panels<T> panels;
  int64_t to_next = 0;
};

// `a` is the first strip, and the others follow every `strip_stride` elements. The first would wait for a block from
// beyond the L2 cache, and the others would leave memory idle. So each fetches one panel of each tile of the next
// block.
template <typename T>
void MultiplyStrips(const Strip<T>& a, int64_t strip_stride, const Block<T>& b, int64_t depth, const MatrixView<T>& out,
                    Write write) {
  for (int64_t i = 0; i < out.rows(); i += kTileRows<T>) {
    const MatrixView<T> rows = out.Rows(i, std::min(i + kTileRows<T>, out.rows()));
    const Strip<T> strip = {a.data + i / kTileRows<T> * strip_stride, a.row_stride, a.depth_stride};
    const bool fetch_next = out.rows() > kFewRows && depth >= kPrefetchDepth && i + 2 * kTileRows<T> <= out.rows();
    const int64_t panel = i / kTileRows<T>;
    const int64_t ahead =
        b.to_next != 0 && panel < TilePanels<T>(kTileRows<T>) ? b.to_next + panel * b.panels.panel_stride : 0;
    WithConstant<kTileRows<T>>(rows.rows(), [&](auto height) {
      MultiplyStrip<T, height>(strip, b.panels, depth, rows, write, fetch_next, ahead);
    });
  }
}

// All of `a`, at most kBlockDepth deep, times a block of the right operand.
template <typename T>
void MultiplyBlock(const Operand<T>& a, const Block<T>& b, const MatrixView<T>& out, Write write) {
  const MatrixView<const T> stored = a.stored();
  const int64_t depth = a.cols();
  if (!a.transposed()) {
    return MultiplyStrips({stored.data(), stored.stride(), 1}, kTileRows<T> * stored.stride(), b, depth, out, write);
  }
  if (depth <= kShallow) return MultiplyStrips({stored.data(), 1, stored.stride()}, kTileRows<T>, b, depth, out, write);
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

// `block(p, p_end, j, j_end)` gives the block of those rows and columns of the right operand.
template <typename T, typename BlockAt>
void MultiplyBlocks(const Operand<T>& a, const BlockAt& block, const MatrixView<T>& out, Write write,
                    BlockSize<T> size = {}) {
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
void PackAndMultiply(const Operand<T>& a, const Operand<T>& b, const MatrixView<T>& out, Write write) {
  const auto pack = [&](int64_t p, int64_t p_end, int64_t j, int64_t j_end) {
    return Block<T>{PackRight(b.Rows(p, p_end).Cols(j, j_end), RightScratch<T>())};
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
void MultiplyInPlace(const Operand<T>& a, const MatrixView<const T>& b, const MatrixView<T>& out, Write write) {
  constexpr int64_t kStreams = 32;
  const int64_t whole = b.cols() / kLine<T> * kLine<T>;
  // Each block packs a transposed `a` anew. CPUs with AVX-512 have room for whole rows of `b` in their L2 cache.
  const BlockSize<T> compact = HWY_TARGET == HWY_AVX3 && a.transposed() ? BlockSize<T>{.width = whole} : BlockSize<T>{};
  const auto locate = [&](int64_t p, int64_t, int64_t j, int64_t) {
    return Block<T>{{&b(p, j), kLine<T>, b.stride()}};
  };
  MultiplyBlocks(a, locate, out.Cols(0, whole), write, IsCompact(b) ? compact : BlockSize<T>{kStreams, whole});
  if (whole < b.cols()) PackAndMultiply<T>(a, b.Cols(whole, b.cols()), out.Cols(whole, b.cols()), write);
}

template <typename T, int kRows>
HWY_NOINLINE void DotStrip(const MatrixView<const T>& a, const MatrixView<const T>& b, const MatrixView<T>& out,
                           Write write) {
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
void MultiplyByDots(const MatrixView<const T>& a, const MatrixView<const T>& b, const MatrixView<T>& out, Write write) {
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
void Multiply(const Operand<T>& a, const Operand<T>& b, const MatrixView<T>& out, Write write) {
  // Packing pays once enough strips share the copy, and sooner for a narrow tile, which reads one line from each row.
  const int64_t most_in_place = IsCompact(b.stored()) ? 64 * TilePanels<T>(kTileRows<T>) : kFewRows;
  if (!b.transposed() && a.rows() <= most_in_place) return MultiplyInPlace(a, b.stored(), out, write);
  if (!a.transposed() && a.rows() <= kFewRows) return MultiplyByDots(a.stored(), b.stored(), out, write);
  PackAndMultiply(a, b, out, write);
}

template <typename T>
void MultiplyPacked(const Operand<T>& a, const PackedMatrix<T>& b, const MatrixView<T>& out, Write write,
                    int64_t first_col) {
  const Panels<T> all = PanelsOf(b).From(first_col / kLine<T>, 0);
  // A few strips share each block of a large operand too briefly to make up for the wait. Each block is then one tile,
  // and is fetched during the one before it. A tile of one panel prefetches for itself.
  constexpr int kPanels = TilePanels<T>(kTileRows<T>);
  const bool fetches = kPanels > 1 && kTileRows<T> < a.rows() && a.rows() <= 8 * kTileRows<T> &&
                       a.cols() * out.cols() * sizeof(T) > kCachedBytes;
  const auto locate = [&](int64_t p, int64_t p_end, int64_t j, int64_t j_end) {
    const Panels<T> panels = all.From(j / kLine<T>, p);
    if (!fetches || (p_end == a.cols() && j_end == out.cols())) return Block<T>{panels};
    const Panels<T> next = p_end < a.cols() ? all.From(j / kLine<T>, p_end) : all.From(j_end / kLine<T>, 0);
    return Block<T>{panels, next.data - panels.data};
  };
  MultiplyBlocks(a, locate, out, write, fetches ? BlockSize<T>{.width = kPanels * kLine<T>} : BlockSize<T>{});
}

// Highway exports functions, not templates.
void MultiplyFloat(const Operand<float>& a, const Operand<float>& b, const MatrixView<float>& out, Write write) {
  Multiply(a, b, out, write);
}
void MultiplyDouble(const Operand<double>& a, const Operand<double>& b, const MatrixView<double>& out, Write write) {
  Multiply(a, b, out, write);
}
void MultiplyPackedFloat(const Operand<float>& a, const PackedMatrix<float>& b, const MatrixView<float>& out,
                         Write write, int64_t first_col) {
  MultiplyPacked(a, b, out, write, first_col);
}
void MultiplyPackedDouble(const Operand<double>& a, const PackedMatrix<double>& b, const MatrixView<double>& out,
                          Write write, int64_t first_col) {
  MultiplyPacked(a, b, out, write, first_col);
}
void AddRowDots(const MatrixView<const float>& a, const MatrixView<const float>& b, const MatrixView<float>& out) {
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
bool FinishIfEmpty(int64_t depth, const MatrixView<T>& out, Write write) {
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
