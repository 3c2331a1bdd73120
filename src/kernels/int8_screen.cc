#include "kernels/int8_screen.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/arithmetic.h"
#include "core/dispatch.h"
#include "core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8_screen.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

// Sets bit i unless (products[i] + margin) · scales[i] is below the bar, and sets the products to zero.
void TakeProducts(float* products, const float* scales, float margin, float bar, uint64_t* passed) {
  constexpr hn::ScalableTag<float> d;
  for (int64_t word = 0; word < Int8Screen::kWords; ++word, products += 64, scales += 64) {
    uint64_t below = 0;
    WALNUT_UNROLL for (int i = 0; i < 64; i += kLanesOf<float>) {
      const auto most = hn::Mul(hn::Add(hn::LoadU(d, products + i), hn::Set(d, margin)), hn::LoadU(d, scales + i));
      uint64_t bits = 0;
      hn::StoreMaskBits(d, hn::Lt(most, hn::Set(d, bar)), reinterpret_cast<uint8_t*>(&bits));
      below |= bits << i;
      hn::StoreU(hn::Zero(d), d, products + i);
    }
    passed[word] = ~below;
  }
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {
namespace {

HWY_EXPORT(TakeProducts);

PackedInt8 Pack(MatrixView<const float> items, std::span<float> scales) {
  Matrix<int8_t> values(std::ssize(scales), items.cols(), 0);
  ParallelFor(items.rows(), 8192, [&](int64_t begin, int64_t end) {
    Quantize(items.Rows(begin, end), {values.view().Rows(begin, end), scales.subspan(begin, end - begin)});
  });
  return PackedInt8({.values = values.view(), .scale = 1});
}

}  // namespace

Int8Items::Int8Items(MatrixView<const float> items)
    : scales_(RoundUp(items.rows(), kBlockItems), 0), values_(Pack(items, scales_)) {
  for (const float scale : scales_) largest_scale_ = std::max(largest_scale_, scale);
}

// With the query q = q' + e, and an item v = s · (n + f) for integers |n| <= 127 and |f| <= 1/2,
//
//   q · v = s · (q' · n + e · n + q · f) <= s · (q' · n + 127 ‖e‖₁ + ‖q‖₁ / 2).
//
// The rest covers the rounding and the underflow of both sides' sums, and items too small to have a scale.
Int8Screen::Int8Screen(const Int8Items& items, MatrixView<const float> queries)
    : items_(items),
      values_(queries.rows(), RoundUp(queries.cols(), kQuad)),
      scales_(queries.rows()),
      products_(queries.rows(), Int8Items::kBlockItems, 0) {
  Quantize(queries, {values_.view(), scales_});
  const auto roundings = static_cast<double>(queries.cols() + 16);
  for (int64_t q = 0; q < queries.rows(); ++q) {
    double norm = 0;
    double error = 0;
    for (int64_t p = 0; p < queries.cols(); ++p) {
      norm += std::abs(queries(q, p));
      error += std::abs(queries(q, p) - static_cast<double>(scales_[q]) * values_(q, p));
    }
    const double relative = 127 * (error + roundings * FLT_EPSILON * (norm + error)) + 0.501 * norm + FLT_MIN;
    const bool may_overflow = !(127 * norm * std::max(items.largest_scale_, 1.0F) < FLT_MAX / 8);
    margins_.push_back(
        may_overflow ? Margin{INFINITY, INFINITY}
                     : Margin{static_cast<float>(relative), static_cast<float>((64 * norm + roundings) * FLT_MIN)});
  }
}

void Int8Screen::Screen(int64_t first, int64_t next, std::span<const float> bars, MatrixView<uint64_t> passed) {
  // The product reads four panels at a time, which the hardware's prefetcher follows badly. So each part of a block
  // first asks, in order, for the same part of the next.
  constexpr int64_t kPart = PackedInt8::kBlockUnits;
  const int64_t item_bytes = values_.cols();
  for (int64_t i = 0; i < Int8Items::kBlockItems; i += kAlignment / sizeof(float))
    __builtin_prefetch(&items_.scales_[next + i]);
  const int64_t step = values_.rows() > 4 ? Int8Items::kBlockItems : kPart;
  for (int64_t part = 0; part < Int8Items::kBlockItems; part += step) {
    const int8_t* ahead = items_.values_.data() + (next + part) * item_bytes;
    for (int64_t byte = 0; byte < step * item_bytes; byte += kAlignment) __builtin_prefetch(ahead + byte, 0, 2);
    AddInt8Product({values_.view(), scales_}, items_.values_, products_.view().Cols(part, part + step), first + part);
  }
  const auto take_products = WALNUT_DISPATCH(TakeProducts);
  for (int64_t q = 0; q < products_.rows(); ++q) {
    take_products(products_.Row(q).data(), &items_.scales_[first], margins_[q].relative, bars[q] - margins_[q].absolute,
                  passed.Row(q).data());
  }
}

}  // namespace walnut::kernels
#endif
