// The register tiles at the heart of every dense product. Compiled once for each SIMD target.
#if defined(WALNUT_KERNELS_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WALNUT_KERNELS_TILE_INL_H
#undef WALNUT_KERNELS_TILE_INL_H
#else
#define WALNUT_KERNELS_TILE_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/prefetch.h"
#include "kernels/matmul.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {

// A right operand of up to this size is likely to be still in the L2 cache from the last product with it.
inline constexpr int64_t kCachedBytes = 256 << 10;

// A few rows of a left operand: element (r, p) is at data[r * row_stride + p * depth_stride].
template <typename T>
struct Strip {
  const T* data;
  int64_t row_stride;
  int64_t depth_stride;
};

// A right operand, packed or not: row p of panel j is the kLine<T> elements at data[j * panel_stride + p *
// depth_stride].
template <typename T>
struct Panels {
  const T* data;
  int64_t panel_stride;
  int64_t depth_stride;

  Panels From(int64_t panel, int64_t depth) const {
    return {data + panel * panel_stride + depth * depth_stride, panel_stride, depth_stride};
  }
};

template <typename T>
Panels<T> PanelsOf(const PackedMatrix<T>& matrix) {
  return {matrix.data(), matrix.rows() * kLine<T>, kLine<T>};
}

template <typename T>
inline constexpr int kVectorsPerPanel = kLine<T> / kLanesOf<T>;

// kTileRows is the height of the tallest OuterTile. TilePanels returns how many panels fill the registers at a height.
template <typename T>
inline constexpr int kTileRows = std::clamp(kAccumulators / kVectorsPerPanel<T>, 1, 6);
template <typename T>
constexpr int TilePanels(int rows) {
  return static_cast<int>(std::bit_floor(std::clamp<unsigned>(kAccumulators / (rows * kVectorsPerPanel<T>), 1, 4)));
}

// Computes kRows rows by kPanels panels of a product, as a sum of outer products. Each element is summed in order of
// depth, so it rounds identically in a tile of any shape. At each depth, it calls `fetch` with that row of its first
// panel, which lets the caller prefetch at the tile's own pace.
template <typename T, int kRows, int kPanels>
struct OuterTile {
  static constexpr hn::ScalableTag<T> d{};
  static constexpr int kVectors = kPanels * kVectorsPerPanel<T>;

  HWY_INLINE OuterTile(Strip<T> a, Panels<T> b, int64_t depth) : OuterTile(a, b, depth, [](const T*) {}) {}

  template <typename Fetch>
  HWY_INLINE OuterTile(Strip<T> a, Panels<T> b, int64_t depth, const Fetch& fetch) {
    WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
      WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(d);
    }
    _Pragma("GCC unroll 2") for (int64_t p = 0; p < depth; ++p) {
      fetch(b.From(0, p).data);
      hn::Vec<decltype(d)> right[kVectors];
      WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) {
        right[v] = hn::LoadU(d, b.From(v / kVectorsPerPanel<T>, p).data + v % kVectorsPerPanel<T> * kLanesOf<T>);
      }
      WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
        const auto left = hn::Set(d, a.data[r * a.row_stride + p * a.depth_stride]);
        WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(left, right[v], sums[r][v]);
      }
    }
  }

  hn::Vec<decltype(d)> sums[kRows][kVectors];
};

template <int kRows, int kLines, Cache kInto = Cache::kSecond, typename T>
HWY_INLINE void PrefetchTile(const T* from, int64_t stride) {
  WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
    WALNUT_UNROLL for (int line = 0; line < kLines; ++line) Prefetch<kInto>(from + r * stride + line * kLine<T>);
  }
}

inline constexpr int kDotCols = 4;
inline constexpr int kDotRows = kAccumulators == 24 ? 4 : 3;

// Sets out[c] to the sum of the lanes of vectors[c]. Reducing four vectors together lets them share shuffles.
template <class D>
HWY_INLINE void SumFour([[maybe_unused]] D d, const hn::Vec<D> (&vectors)[kDotCols], hn::TFromD<D>* out) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(*out) == 4) {
    const auto fold = [d](hn::Vec<D> x, hn::Vec<D> y)
                          HWY_ATTR { return hn::Add(hn::InterleaveLower(d, x, y), hn::InterleaveUpper(d, x, y)); };
    const auto add_blocks = [](const auto& self, auto tag, auto vector) HWY_ATTR {
      if constexpr (hn::MaxLanes(decltype(tag)()) == kDotCols) {
        return vector;
      } else {
        const hn::Half<decltype(tag)> half;
        return self(self, half, hn::Add(hn::LowerHalf(half, vector), hn::UpperHalf(half, vector)));
      }
    };
    const auto blocks = fold(fold(vectors[0], vectors[2]), fold(vectors[1], vectors[3]));
    hn::StoreU(add_blocks(add_blocks, d, blocks), hn::Full128<hn::TFromD<D>>(), out);
    return;
  }
#endif
  WALNUT_UNROLL for (int c = 0; c < kDotCols; ++c) out[c] = hn::GetLane(hn::SumOfLanes(d, vectors[c]));
}

// Computes the dot products of kRows rows of one matrix with four rows of another. It needs no packing, at the cost of
// a sum across the lanes. An element rounds identically in a tile of any height.
template <typename T, int kRows>
class DotTile {
 public:
  HWY_INLINE DotTile() {
    WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
      WALNUT_UNROLL for (int c = 0; c < kDotCols; ++c) sums_[r][c] = hn::Zero(d);
    }
  }

  // Adds a[row + r] · b[col + c]. Where `b` ends, its last row stands in for the missing ones.
  HWY_INLINE void Add(MatrixView<const T> a, int64_t row, MatrixView<const T> b, int64_t col) {
    const T* right[kDotCols];
    WALNUT_UNROLL for (int c = 0; c < kDotCols; ++c) right[c] = b.Row(std::min(col + c, b.rows() - 1)).data();
    const T* left = a.Row(row).data();
    int64_t p = 0;
    for (; p + kLanesOf<T> <= a.cols(); p += kLanesOf<T>) Step<true>(left, a.stride(), right, p, kLanesOf<T>);
    if (p < a.cols()) Step<false>(left, a.stride(), right, p, a.cols() - p);
  }

  // Writes the four results of row r.
  HWY_INLINE void Sum(int r, T* out) const { SumFour(d, sums_[r], out); }

 private:
  static constexpr hn::ScalableTag<T> d{};

  template <bool kWhole>
  HWY_INLINE void Step(const T* left, int64_t stride, const T* const (&right)[kDotCols], int64_t p, int64_t count) {
    hn::Vec<decltype(d)> rows[kRows];
    WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
      rows[r] = kWhole ? hn::LoadU(d, left + r * stride + p) : LoadFirst(d, left + r * stride + p, count);
    }
    WALNUT_UNROLL for (int c = 0; c < kDotCols; ++c) {
      auto col = kWhole ? hn::LoadU(d, right[c] + p) : LoadFirst(d, right[c] + p, count);
      WALNUT_UNROLL for (int r = 0; r < kRows; ++r) sums_[r][c] = hn::MulAdd(rows[r], col, sums_[r][c]);
    }
  }

  hn::Vec<decltype(d)> sums_[kRows][kDotCols];
};

}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
