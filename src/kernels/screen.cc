#include "kernels/screen.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <vector>

#include "core/arithmetic.h"
#include "core/dispatch.h"
#include "core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/screen.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<float> d;

// Items run down the tile and queries across it, so the items need no packing and each query's bar has a lane.
template <int kRows, int kPanels>
HWY_INLINE void ScreenTile(MatrixView<const float> items, const float* scales, Panels<float> queries, int64_t first,
                           const float* bars, uint64_t* passed) {
  const OuterTile<float, kRows, kPanels> tile({items.data(), items.stride(), 1}, queries.From(first / kLine<float>, 0),
                                              items.cols());
  WALNUT_UNROLL for (int r = 0; r < kRows; ++r) {
    const auto scale = hn::Set(d, scales != nullptr ? scales[r] : 1);
    uint64_t below = 0;
    WALNUT_UNROLL for (int v = 0; v < tile.kVectors; ++v) {
      const auto bar = hn::LoadU(d, bars + first + v * kLanesOf<float>);
      uint64_t bits = 0;
      hn::StoreMaskBits(d, hn::Lt(hn::Mul(tile.sums[r][v], scale), bar), reinterpret_cast<uint8_t*>(&bits));
      below |= bits << (v * kLanesOf<float>);
    }
    passed[r] &= ~(below << first);
  }
}

template <int kRows>
HWY_NOINLINE void ScreenStrip(MatrixView<const float> items, const float* scales, const PackedMatrix<float>& queries,
                              const float* bars, uint64_t* passed) {
  constexpr int kPanels = TilePanels<float>(kRows);
  std::fill_n(passed, kRows, ~uint64_t{0});
  int64_t q = 0;
  for (; q + (kPanels - 1) * kLine<float> < queries.cols(); q += kPanels * kLine<float>) {
    ScreenTile<kRows, kPanels>(items, scales, PanelsOf(queries), q, bars, passed);
  }
  for (; kPanels > 1 && q < queries.cols(); q += kLine<float>) {
    ScreenTile<kRows, 1>(items, scales, PanelsOf(queries), q, bars, passed);
  }
}

void Screen(MatrixView<const float> items, std::span<const float> scales, const PackedMatrix<float>& queries,
            const float* bars, uint64_t* passed) {
  constexpr int kRows = kTileRows<float>;
  const auto scales_from = [scales](int64_t i) { return scales.empty() ? nullptr : &scales[i]; };
  int64_t i = 0;
  for (; i + kRows <= items.rows(); i += kRows) {
    ScreenStrip<kRows>(items.Rows(i, i + kRows), scales_from(i), queries, bars, passed + i);
  }
  for (; i < items.rows(); ++i) ScreenStrip<1>(items.Rows(i, i + 1), scales_from(i), queries, bars, passed + i);
}

ScreenError::Extremes FindExtremes(MatrixView<const float> items, std::span<const float> scales) {
  auto element = hn::Zero(d);
  auto scale = hn::Zero(d);
  auto scaled_element = hn::Zero(d);
  for (int64_t i = 0; i < items.rows(); ++i) {
    const auto row_element = LargestMagnitudes(d, items.Row(i));
    const auto row_scale = hn::Set(d, scales.empty() ? 1 : scales[i]);
    element = LargerMagnitude(d, element, row_element);
    scale = LargerMagnitude(d, scale, row_scale);
    scaled_element = LargerMagnitude(d, scaled_element, hn::Mul(row_element, row_scale));
  }
  return {LargestLane(d, element), LargestLane(d, scale), LargestLane(d, scaled_element)};
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(Screen);
HWY_EXPORT(FindExtremes);

void Screen(MatrixView<const float> items, std::span<const float> scales, const PackedMatrix<float>& queries,
            std::span<const float, kScreenQueries> bars, std::span<uint64_t> passed) {
  WALNUT_DISPATCH(Screen)(items, scales, queries, bars.data(), passed.data());
}

ScreenError::ScreenError(MatrixView<const float> items, std::span<const float> scales) {
  constexpr int64_t kGrain = 8192;
  std::vector<Extremes> blocks(CeilDiv(items.rows(), kGrain));
  ParallelFor(items.rows(), kGrain, [&](int64_t begin, int64_t end) {
    const std::span<const float> block_scales = scales.empty() ? scales : scales.subspan(begin, end - begin);
    blocks[begin / kGrain] = WALNUT_DISPATCH(FindExtremes)(items.Rows(begin, end), block_scales);
  });
  for (const Extremes& block : blocks) {
    for (const auto field : {&Extremes::element, &Extremes::scale, &Extremes::scaled_element}) {
      largest_.*field = std::isnan(block.*field) ? INFINITY : std::max(largest_.*field, block.*field);
    }
  }
}

// A sum of k products in any order, scaled, is within (k + 1) · epsilon / 2 of Σ|q_p v_p| · |scale|, which is at most
// ‖q‖₁ · max|v_p · scale|. Two such sums differ by twice that, and doubling again covers the higher-order terms.
float ScreenError::For(std::span<const float> query) const {
  double norm = 0;
  for (const float x : query) norm += std::abs(x);
  const double largest_score = norm * (static_cast<double>(largest_.scaled_element) + FLT_MIN);
  const double roundings = 2.0 * static_cast<double>(query.size() + 2);
  const double error = roundings * (FLT_EPSILON * largest_score + FLT_MIN * (1.0 + largest_.scale));
  const bool is_safe = norm * largest_.element + largest_score + error < FLT_MAX / 2;
  return is_safe ? static_cast<float>(error) : INFINITY;
}

}  // namespace walnut::kernels
#endif
