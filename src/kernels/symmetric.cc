#include "kernels/symmetric.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/dispatch.h"
#include "core/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/symmetric.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/pack-inl.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<float> kTag;
constexpr int64_t kLanes = hn::MaxLanes(kTag);
constexpr int kBand = SymmetricSystem::kBand;
constexpr int64_t kMaxChunk = SymmetricSystem::kMaxChunk;

// A pivot this small beside its diagonal element is rounding error.
constexpr float kSingularPivot = 16 * std::numeric_limits<float>::epsilon();

// c += sign · aᵀ b for the rows [row, row + kRows) of c, from the cache line that holds their diagonal onwards.
template <int kRows>
void UpdateBand(MatrixView<const float> a, MatrixView<const float> b, int64_t row, float sign, MatrixView<float> c) {
  constexpr int kWidest = TilePanels<float>(kRows);
  const Strip<float> left{a.data() + row, 1, a.stride()};
  const Panels<float> right{b.data(), kLine<float>, b.stride()};
  for (int64_t panel = row / kLine<float>; panel < c.cols() / kLine<float>;) {
    WithConstant<kWidest>(std::min<int64_t>(c.cols() / kLine<float> - panel, kWidest), [&](auto panels) HWY_ATTR {
      const OuterTile<float, kRows, panels> tile(left, right.From(panel, 0), a.rows());
      WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
        WALNUT_UNROLL for (int v = 0; v < tile.kVectors; ++v) {
          float* out = &c(row + r, panel * kLine<float> + v * kLanes);
          hn::Store(hn::MulAdd(tile.sums[r][v], hn::Set(kTag, sign), hn::Load(kTag, out)), kTag, out);
        }
      }
      panel += panels;
    });
  }
}

// y = scale · x, for any size and alignment of x. Fills the last vector of y with zeros.
HWY_INLINE void CopyScaled(const float* x, float scale, int64_t size, float* y) {
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) hn::Store(hn::Mul(hn::LoadU(kTag, x + i), hn::Set(kTag, scale)), kTag, y + i);
  if (i < size) hn::Store(hn::Mul(LoadFirst(kTag, x + i, size - i), hn::Set(kTag, scale)), kTag, y + i);
}

// Sets each row of `to`, from the cache line that holds its diagonal onwards, to scale · from, padded with zeros.
void ScaleUpper(MatrixView<const float> from, float scale, MatrixView<float> to) {
  for (int64_t i = 0; i < to.rows(); ++i) {
    int64_t j = i / kLine<float> * kLine<float>;
    if (i < from.rows()) {
      CopyScaled(&from(i, j), scale, from.cols() - j, &to(i, j));
      j = RoundUp(from.cols(), kLanes);
    }
    for (; j < to.cols(); j += kLanes) hn::Store(hn::Zero(kTag), kTag, &to(i, j));
  }
}

// Gathers a chunk of entries into the halves of `scratch`, plain and weighted, and multiplies one by the other. The
// next chunk, or after the last the start of `upcoming`, is prefetched a little with each band.
void AddEntries(const SparseRow& row, MatrixView<const float> factors, float unobserved_weight,
                std::span<const int32_t> upcoming, MatrixView<float> scratch, MatrixView<float> lhs, float* rhs) {
  const int64_t size = factors.cols();
  const int64_t chunk = CeilDiv(row.size(), std::max<int64_t>(CeilDiv(row.size(), kMaxChunk), 1));
  const size_t prefetches_per_band = CeilDiv(kMaxChunk * kBand, std::max<int64_t>(size, 1));
  for (int64_t begin = 0; begin < row.size(); begin += chunk) {
    const int64_t count = std::min(chunk, row.size() - begin);
    const MatrixView<float> plain = scratch.Rows(0, count);
    const MatrixView<float> weighted = row.weights.empty() ? plain : scratch.Rows(count, 2 * count);
    float targets[kMaxChunk];
    for (int64_t e = 0; e < count; ++e) {
      const float* factor = factors.Row(row.columns[begin + e]).data();
      const float weight = row.weight(begin + e);
      CopyScaled(factor, 1, size, plain.Row(e).data());
      if (!row.weights.empty()) CopyScaled(factor, weight, size, weighted.Row(e).data());
      targets[e] = (unobserved_weight + weight) * row.value(begin + e);
    }
    UpdateBand<1>({targets, count, 1}, plain, 0, 1, {rhs, 1, lhs.cols()});
    std::span<const int32_t> next = begin + count < row.size() ? row.columns.subspan(begin + count) : upcoming;
    for (int64_t band = 0; band < size; band += kBand) {
      for (size_t e = 0; e < prefetches_per_band && !next.empty(); ++e, next = next.subspan(1)) {
        for (int64_t i = 0; i < size; i += kLine<float>) Prefetch(&factors(next.front(), i));
      }
      UpdateBand<kBand>(weighted, plain, band, 1, lhs);
    }
  }
}

// Sets both triangles of `out` from the upper one of `padded`, in the order of memory. What lies left of the diagonal
// is first transposed into `strip`, for kLine rows at a time.
void Mirror(MatrixView<const float> padded, float* strip, MatrixView<float> out, bool past_caches) {
  const int64_t size = out.cols();
  const bool streams = past_caches && size % kLine<float> == 0 && out.stride() == size &&
                       reinterpret_cast<uintptr_t>(out.data()) % kAlignment == 0;
  const auto store = [=](hn::Vec<decltype(kTag)> vector, float* to)
                         HWY_ATTR { streams ? hn::Stream(vector, kTag, to) : hn::StoreU(vector, kTag, to); };
  for (int64_t top = 0; top < size; top += kLine<float>) {
    const int64_t bottom = std::min(top + kLine<float>, size);
    const Panels<float> lower = PackRight(Transposed(padded.Rows(0, top + kLine<float>).Cols(top, bottom)), strip);
    for (int64_t i = top; i < bottom; ++i) {
      const float* upper = padded.Row(i).data();
      float* to = out.Row(i).data();
      const auto left = [&](size_t j) HWY_ATTR {
        return hn::Load(kTag, lower.From(j / kLine<float>, i - top).data + j % kLine<float>);
      };
      int64_t j = 0;
      for (; j + kLanes <= i; j += kLanes) store(left(j), to + j);
      auto vector = hn::IfThenElse(hn::FirstN(kTag, i - j), left(j), hn::Load(kTag, upper + j));
      for (; j + kLanes < size; j += kLanes, vector = hn::Load(kTag, upper + j)) store(vector, to + j);
      j + kLanes == size ? store(vector, to + j) : StoreFirst(vector, kTag, to + j, size - j);
    }
  }
  if (streams) hwy::FlushStream();
}

// Finishes the rows [band, band + kBand) of the Cholesky factor, and eliminates their unknowns from the rest of rhs.
// Returns how many of them do not depend on the earlier ones.
//
// The block on the diagonal is factored in scalars, with no root on the path from one pivot to the next. It is left
// in `block`: each row divided by its pivot, and in the pivot's place its inverse root. In lhs it becomes zero.
HWY_INLINE int FactorBand(int64_t band, MatrixView<float> lhs, float* rhs, MatrixView<float> block) {
  float smallest_pivots[kBand];
  WALNUT_UNROLL for (int i = 0; i < kBand; ++i) {
    smallest_pivots[i] =
        std::max(kSingularPivot * std::abs(lhs(band + i, band + i)), std::numeric_limits<float>::min());
  }
  UpdateBand<kBand>(lhs.Rows(0, band), lhs.Rows(0, band), band, -1, lhs);

  float u[kBand][kBand];
  float x[kBand];
  WALNUT_UNROLL for (int i = 0; i < kBand; ++i) {
    WALNUT_UNROLL for (int j = i; j < kBand; ++j) u[i][j] = lhs(band + i, band + j);
    x[i] = rhs[band + i];
  }
  int independent = 0;
  WALNUT_UNROLL for (int i = 0; i < kBand; ++i) {
    const bool is_dependent = u[i][i] <= smallest_pivots[i];
    independent += is_dependent ? 0 : 1;
    const float inverse = is_dependent ? 0 : 1 / u[i][i];
    WALNUT_UNROLL for (int j = i + 1; j < kBand; ++j) {
      const float multiple = u[i][j] * inverse;
      WALNUT_UNROLL for (int k = j; k < kBand; ++k) u[j][k] -= multiple * u[i][k];
      x[j] -= multiple * x[i];
      block(i, j) = u[i][j] = multiple;
    }
    block(i, i) = u[i][i] = std::sqrt(inverse);
    x[i] *= inverse;
  }

  for (int64_t k = (band + kBand) / kLanes * kLanes; k < lhs.cols(); k += kLanes) {
    const auto is_done = hn::FirstN(kTag, std::max<int64_t>(band + kBand - k, 0));
    auto rest = hn::Load(kTag, rhs + k);
    hn::Vec<decltype(kTag)> rows[kBand];
    WALNUT_UNROLL for (int j = 0; j < kBand; ++j) {
      rows[j] = hn::IfThenZeroElse(is_done, hn::Load(kTag, &lhs(band + j, k)));
      WALNUT_UNROLL for (int i = 0; i < j; ++i) rows[j] = hn::NegMulAdd(rows[i], hn::Set(kTag, u[i][j]), rows[j]);
      rest = hn::NegMulAdd(rows[j], hn::Set(kTag, x[j]), rest);
      hn::Store(hn::Mul(rows[j], hn::Set(kTag, u[j][j])), kTag, &lhs(band + j, k));
    }
    hn::Store(rest, kTag, rhs + k);
  }
  std::copy_n(x, kBand, rhs + band);
  return independent;
}

// Completes the unknowns [band, band + kBand), once all the later ones are known.
HWY_INLINE void SubstituteBand(int64_t band, MatrixView<const float> lhs, float* rhs, MatrixView<const float> block) {
  hn::Vec<decltype(kTag)> dots[kBand];
  WALNUT_UNROLL for (auto& dot : dots) dot = hn::Zero(kTag);
  for (int64_t k = lhs.cols() - kLanes; k >= (band + kBand) / kLanes * kLanes; k -= kLanes) {
    WALNUT_UNROLL for (int i = 0; i < kBand; ++i) {
      dots[i] = hn::MulAdd(hn::Load(kTag, &lhs(band + i, k)), hn::Load(kTag, rhs + k), dots[i]);
    }
  }
  float x[kBand];
  SumFour(kTag, dots, x);
  WALNUT_UNROLL for (int i = kBand - 1; i >= 0; --i) {
    x[i] = rhs[band + i] - block(i, i) * x[i];
    WALNUT_UNROLL for (int j = kBand - 1; j > i; --j) x[i] -= block(i, j) * x[j];
  }
  std::copy_n(x, kBand, rhs + band);
}

// `blocks` is [kBand, padded].
bool Solve(int64_t size, MatrixView<float> lhs, float* rhs, MatrixView<float> blocks) {
  int64_t rank = 0;
  int64_t band = 0;
  for (; band < size; band += kBand) rank += FactorBand(band, lhs, rhs, blocks.Cols(band, band + kBand));
  while ((band -= kBand) >= 0) SubstituteBand(band, lhs, rhs, blocks.Cols(band, band + kBand));
  return rank == size;
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {
namespace {

// An odd number of cache lines, so that a column's elements spread over all of the cache's sets.
constexpr int64_t Stride(int64_t size) { return PaddedWidth(size) | 16; }

}  // namespace

HWY_EXPORT(ScaleUpper);
HWY_EXPORT(AddEntries);
HWY_EXPORT(Mirror);
HWY_EXPORT(Solve);

SymmetricSystem::SymmetricSystem(int64_t size)
    : size_(size),
      lhs_(PaddedWidth(size), Stride(size), 0),
      rhs_(PaddedWidth(size), 0),
      scratch_(2 * kMaxChunk, Stride(size), 0),
      blocks_(kBand, PaddedWidth(size)) {}

void SymmetricSystem::Reset(MatrixView<const float> gramian, float weight, float ridge) {
  std::ranges::fill(rhs_, 0.0F);
  WALNUT_DISPATCH(ScaleUpper)(weight != 0 ? gramian : MatrixView<const float>(), weight, Padded());
  for (int64_t i = 0; i < size_; ++i) lhs_(i, i) += ridge;
}

void SymmetricSystem::AddEntries(const SparseRow& row, MatrixView<const float> factors, float unobserved_weight,
                                 std::span<const int32_t> upcoming) {
  WALNUT_DISPATCH(AddEntries)(row, factors, unobserved_weight, upcoming, scratch_.view(), Padded(), rhs_.data());
}

void SymmetricSystem::CopyLhs(MatrixView<float> out, bool past_caches) {
  WALNUT_DISPATCH(Mirror)(Padded(), scratch_.view().data(), out, past_caches);
}

bool SymmetricSystem::Solve() { return WALNUT_DISPATCH(Solve)(size_, Padded(), rhs_.data(), blocks_.view()); }

}  // namespace walnut::kernels
#endif
