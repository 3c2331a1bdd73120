#include "kernels/symmetric.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/symmetric.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<float> kTag;
constexpr int64_t kLanes = hn::MaxLanes(kTag);
constexpr int kBand = 4;  // The rows of a tile.

// A pivot this small beside its diagonal element is rounding error.
constexpr float kSingularPivot = 16 * std::numeric_limits<float>::epsilon();

// c += sign · aᵀ b for the rows [row, row + kBand) of c, from the cache line that holds their diagonal onwards.
void UpdateBand(MatrixView<const float> a, MatrixView<const float> b, int64_t row, float sign, MatrixView<float> c) {
  constexpr int kWidest = TilePanels<float>(kBand);
  const Strip<float> left{a.data() + row, 1, a.stride()};
  const Panels<float> right{b.data(), kLine<float>, b.stride()};
  for (int64_t panel = row / kLine<float>; panel < c.cols() / kLine<float>;) {
    WithConstant<kWidest>(std::min<int64_t>(c.cols() / kLine<float> - panel, kWidest), [&](auto panels) HWY_ATTR {
      const OuterTile<float, kBand, panels> tile(left, right.From(panel, 0), a.rows());
      WALNUT_UNROLL for (int r = 0; r < kBand; ++r) {
        WALNUT_UNROLL for (int v = 0; v < tile.kVectors; ++v) {
          float* out = &c(row + r, panel * kLine<float> + v * kLanes);
          hn::Store(hn::MulAdd(tile.sums[r][v], hn::Set(kTag, sign), hn::Load(kTag, out)), kTag, out);
        }
      }
      panel += panels;
    });
  }
}

// y[from, to) += scale · x[from, to), in whole vectors.
HWY_INLINE void AddScaled(const float* x, float scale, int64_t from, int64_t to, float* y) {
  for (int64_t i = from; i < to; i += kLanes) {
    hn::Store(hn::MulAdd(hn::Load(kTag, x + i), hn::Set(kTag, scale), hn::Load(kTag, y + i)), kTag, y + i);
  }
}

// y = scale · x, for any size and alignment.
HWY_INLINE void CopyScaled(const float* x, float scale, int64_t size, float* y) {
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes)
    hn::StoreU(hn::Mul(hn::LoadU(kTag, x + i), hn::Set(kTag, scale)), kTag, y + i);
  for (; i < size; ++i) y[i] = scale * x[i];
}

void ScaleUpper(MatrixView<const float> from, float scale, MatrixView<float> to) {
  for (int64_t i = 0; i < from.rows(); ++i) {
    const int64_t start = i / kLanes * kLanes;
    CopyScaled(&from(i, start), scale, from.cols() - start, &to(i, start));
  }
}

// Gathers a chunk of entries into the halves of `scratch`, plain and weighted, and multiplies one by the other. The
// next chunk is prefetched a little with each band.
void AddEntries(const SparseRow& row, MatrixView<const float> factors, float unobserved_weight,
                MatrixView<float> scratch, MatrixView<float> lhs, float* rhs) {
  const int64_t size = factors.cols();
  const int64_t chunk = scratch.rows() / 2;
  const int64_t prefetches_per_band = CeilDiv(chunk * kBand, std::max<int64_t>(size, 1));
  for (int64_t begin = 0; begin < row.size(); begin += chunk) {
    const int64_t count = std::min(chunk, row.size() - begin);
    const MatrixView<float> plain = scratch.Rows(0, count);
    const MatrixView<float> weighted = row.weights.empty() ? plain : scratch.Rows(chunk, chunk + count);
    for (int64_t e = 0; e < count; ++e) {
      const float* factor = factors.Row(row.columns[begin + e]).data();
      const float weight = row.weight(begin + e);
      CopyScaled(factor, 1, size, plain.Row(e).data());
      if (!row.weights.empty()) CopyScaled(factor, weight, size, weighted.Row(e).data());
      AddScaled(plain.Row(e).data(), (unobserved_weight + weight) * row.value(begin + e), 0, lhs.cols(), rhs);
    }
    int64_t next = begin + count;
    for (int64_t band = 0; band < size; band += kBand) {
      for (const int64_t end = std::min(row.size(), next + prefetches_per_band); next < end; ++next) {
        for (int64_t i = 0; i < size; i += 16) hwy::Prefetch(&factors(row.columns[next], i));
      }
      UpdateBand(weighted, plain, band, 1, lhs);
    }
  }
}

// Factors lhs as UᵀU a band at a time, each first losing what the rows above it explain. The forward substitution
// goes along. U's diagonal is kept apart, inverted, and all of a row up to and including it is zeroed.
bool Factor(int64_t size, MatrixView<float> lhs, float* inverse_diagonal, float* rhs) {
  bool is_definite = true;
  for (int64_t band = 0; band < size; band += kBand) {
    const int64_t band_end = std::min(size, band + kBand);
    float smallest_pivots[kBand];
    for (int64_t i = band; i < band_end; ++i) smallest_pivots[i - band] = kSingularPivot * std::abs(lhs(i, i));
    UpdateBand(lhs.Rows(0, band), lhs.Rows(0, band), band, -1, lhs);
    for (int64_t i = band; i < band_end; ++i) {
      float* row = lhs.Row(i).data();
      const bool is_dependent = row[i] <= smallest_pivots[i - band];
      is_definite &= !is_dependent;
      const float inverse = inverse_diagonal[i] = is_dependent ? 0 : 1 / std::sqrt(row[i]);
      const int64_t start = i / kLanes * kLanes;
      for (int64_t j = start; j < lhs.cols(); j += kLanes) {
        const auto scaled = hn::Mul(hn::Load(kTag, row + j), hn::Set(kTag, inverse));
        hn::Store(j == start ? hn::IfThenZeroElse(hn::FirstN(kTag, i + 1 - start), scaled) : scaled, kTag, row + j);
      }
      for (int64_t below = i + 1; below < band_end; ++below) {
        AddScaled(row, -row[below], start, lhs.cols(), lhs.Row(below).data());
      }
      AddScaled(row, -rhs[i] * inverse, start, lhs.cols(), rhs);
    }
  }
  return is_definite;
}

bool Solve(int64_t size, MatrixView<float> lhs, float* inverse_diagonal, float* rhs) {
  const bool is_definite = Factor(size, lhs, inverse_diagonal, rhs);
  for (int64_t i = size - 1; i >= 0; --i) {
    auto known = hn::Zero(kTag);
    for (int64_t j = lhs.cols() - kLanes; j >= i / kLanes * kLanes; j -= kLanes) {
      known = hn::MulAdd(hn::Load(kTag, &lhs(i, j)), hn::Load(kTag, rhs + j), known);
    }
    rhs[i] = (rhs[i] * inverse_diagonal[i] - hn::GetLane(hn::SumOfLanes(kTag, known))) * inverse_diagonal[i];
  }
  return is_definite;
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {
namespace {

constexpr int64_t kChunk = 48;  // Entries gathered at once.

// An odd number of cache lines, so that a column's elements spread over all of the cache's sets.
constexpr int64_t Stride(int64_t size) { return PaddedWidth(size) | 16; }

}  // namespace

HWY_EXPORT(ScaleUpper);
HWY_EXPORT(AddEntries);
HWY_EXPORT(Solve);

SymmetricSystem::SymmetricSystem(int64_t size)
    : size_(size),
      lhs_(PaddedWidth(size), Stride(size), 0),
      rhs_(PaddedWidth(size), 0),
      scratch_(2 * kChunk + 1, Stride(size), 0) {}

void SymmetricSystem::Reset(MatrixView<const float> gramian, float weight, float ridge) {
  std::fill_n(lhs_.view().data(), lhs_.rows() * lhs_.cols(), 0.0F);
  std::ranges::fill(rhs_, 0.0F);
  if (weight != 0) WALNUT_DISPATCH(ScaleUpper)(gramian, weight, lhs());
  for (int64_t i = 0; i < size_; ++i) lhs_(i, i) += ridge;
}

void SymmetricSystem::AddEntries(const SparseRow& row, MatrixView<const float> factors, float unobserved_weight) {
  const auto add = WALNUT_DISPATCH(AddEntries);
  add(row, factors, unobserved_weight, scratch_.view().Rows(0, 2 * kChunk), lhs_.view().Cols(0, lhs_.rows()),
      rhs_.data());
}

void SymmetricSystem::CopyLhs(MatrixView<float> out) {
  for (int64_t i = 0; i < size_; ++i) {
    for (int64_t j = 0; j < i; ++j) out(i, j) = lhs_(j, i);
    std::copy_n(&lhs_(i, i), size_ - i, &out(i, i));
  }
}

bool SymmetricSystem::Solve() {
  const auto solve = WALNUT_DISPATCH(Solve);
  return solve(size_, lhs_.view().Cols(0, lhs_.rows()), scratch_.Row(2 * kChunk).data(), rhs_.data());
}

}  // namespace walnut::kernels
#endif
