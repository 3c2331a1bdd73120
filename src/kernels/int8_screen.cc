#include "kernels/int8_screen.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>

#include "core/arithmetic.h"
#include "core/copy.h"
#include "core/dispatch.h"
#include "core/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8_screen.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

// Lists the row of each item i unless (products[i] + margin) · its scale is below the bar, and returns their number.
// Sets the products to zero.
size_t TakeProducts(float* products, const Int8Items::Block& block, float margin, float bar, int32_t* passed) {
  constexpr hn::ScalableTag<float> d;
  const float* scales = block.scales;
  size_t count = 0;
  for (size_t first = 0; first < Int8Items::kBlockItems; first += 64, products += 64, scales += 64) {
    uint64_t below = 0;
    WALNUT_UNROLL for (int i = 0; i < 64; i += kLanesOf<float>) {
      const auto most = hn::Mul(hn::Add(hn::LoadU(d, products + i), hn::Set(d, margin)), hn::LoadU(d, scales + i));
      uint64_t bits = 0;
      hn::StoreMaskBits(d, hn::Lt(most, hn::Set(d, bar)), reinterpret_cast<uint8_t*>(&bits));
      below |= bits << i;
      hn::StoreU(hn::Zero(d), d, products + i);
    }
    for (uint64_t bits = ~below; bits != 0; bits &= bits - 1) {
      const size_t place = first + std::countr_zero(bits);
      if (place < block.rows.size()) passed[count++] = block.rows[place];
    }
  }
  return count;
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(TakeProducts);

// With the query q = q' + e, the centre c, and an item v = c + s · (n + f) for integers |n| <= 127 and |f| <= 1/2,
//
//   q · v = q · c + s · (q' · n + e · n + q · f) <= q · c + s · (q' · n + 127 ‖e‖₁ + ‖q‖₁ / 2).
//
// The rest covers the rounding and the underflow of the offset and of both sides' sums, and offsets too small to have a
// scale.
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
    double at_centre = 0;
    double magnitude_at_centre = 0;
    for (int64_t p = 0; p < queries.cols(); ++p) {
      const double x = queries(q, p);
      norm += std::abs(x);
      error += std::abs(x - static_cast<double>(scales_[q]) * values_(q, p));
      at_centre += x * items.centre()[p];
      magnitude_at_centre += std::abs(x * items.centre()[p]);
    }
    const double base = at_centre + roundings * FLT_EPSILON * magnitude_at_centre + (64 * norm + roundings) * FLT_MIN;
    const double margin = 127 * (error + roundings * FLT_EPSILON * (norm + error)) + 0.501 * norm + FLT_MIN;
    const bool may_overflow = !(magnitude_at_centre + 127 * norm * std::max(items.largest_scale(), 1.0F) < FLT_MAX / 8);
    open_.push_back(may_overflow ? Query{q, INFINITY, INFINITY, INFINITY}
                                 : Query{q, base, LengthBound(queries.Row(q)), static_cast<float>(margin)});
  }
}

void Int8Screen::Screen(int64_t block, int64_t next, std::span<const float> bars, Passed passed) {
  const Int8Items::Block items = items_.block(block);
  CloseQueriesBeyond(items.reach, bars);
  if (is_finished()) return;
  Multiply(items, items_.block(next));
  const auto take_products = WALNUT_DISPATCH(TakeProducts);
  std::array<int32_t, Int8Items::kBlockItems> rows;
  for (int64_t i = 0; i < std::ssize(open_); ++i) {
    const Query& query = open_[i];
    const size_t count =
        take_products(&products_(i, 0), items, query.margin, query.BarForOffsets(bars[query.number]), rows.data());
    if (count > 0) passed(query.number, {rows.data(), count});
  }
}

std::span<const int32_t> Int8Screen::LongEnough(int64_t query, float bar, std::span<const int32_t> rows,
                                                std::span<int32_t> room) const {
  const float length = open_[query].length;
  const float least = open_[query].BarForOffsets(bar);
  size_t size = 0;
  for (const int32_t row : rows) {
    room[size] = row;
    size += !(length * items_.reach(row) < least);
  }
  return room.first(size);
}

// The last open query takes the place of each that is closed, so that the product has no idle rows.
void Int8Screen::CloseQueriesBeyond(float reach, std::span<const float> bars) {
  for (int64_t i = std::ssize(open_) - 1; i >= 0; --i) {
    if (!(open_[i].length * reach < open_[i].BarForOffsets(bars[open_[i].number]))) continue;
    if (const int64_t last = std::ssize(open_) - 1; i < last) {
      open_[i] = open_[last];
      scales_[i] = scales_[last];
      CopyElements(values_.Row(last), values_.Row(i));
    }
    open_.pop_back();
  }
}

// The product reads four panels at a time, which the hardware's prefetcher follows badly. So each part of a block first
// asks, in order, for the same part of the next.
void Int8Screen::Multiply(const Int8Items::Block& block, const Int8Items::Block& next) {
  const int64_t count = std::ssize(open_);
  const QuantizedRows queries = {values_.view().Rows(0, count), std::span(scales_).first(count)};
  const int64_t item_bytes = values_.cols();
  for (int64_t i = 0; i < Int8Items::kBlockItems; i += kAlignment / sizeof(float)) {
    Prefetch<Cache::kFirst>(next.scales + i);
  }
  const int64_t step = count > 4 ? Int8Items::kBlockItems : PackedInt8::kBlockUnits;
  for (int64_t part = 0; part < Int8Items::kBlockItems; part += step) {
    const int8_t* ahead = next.values.data() + (next.first_unit + part) * item_bytes;
    for (int64_t byte = 0; byte < step * item_bytes; byte += kAlignment) Prefetch(ahead + byte);
    AddInt8Product(queries, block.values, products_.view().Rows(0, count).Cols(part, part + step),
                   block.first_unit + part);
  }
}

}  // namespace walnut::kernels
#endif
