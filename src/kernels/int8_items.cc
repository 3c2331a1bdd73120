#include "kernels/int8_items.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "core/arithmetic.h"
#include "core/dispatch.h"
#include "core/parallel.h"
#include "core/prefetch.h"
#include "kernels/dot.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8_items.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

// Sets row i of `offsets` to items[rows[i]] - centre.
void GatherOffsets(MatrixView<const float> items, std::span<const int32_t> rows, const float* centre,
                   MatrixView<float> offsets) {
  constexpr hn::ScalableTag<float> d;
  constexpr int64_t kRowsAhead = 8;
  const int64_t width = items.cols();
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    const float* ahead = items.Row(rows[std::min(i + kRowsAhead, std::ssize(rows) - 1)]).data();
    for (int64_t p = 0; p < width; p += kAlignment / sizeof(float)) Prefetch(ahead + p);
    const float* item = items.Row(rows[i]).data();
    float* offset = offsets.Row(i).data();
    int64_t p = 0;
    for (; p + kLanesOf<float> <= width; p += kLanesOf<float>) {
      hn::StoreU(hn::Sub(hn::LoadU(d, item + p), hn::LoadU(d, centre + p)), d, offset + p);
    }
    for (; p < width; ++p) offset[p] = item[p] - centre[p];
  }
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {
namespace {

HWY_EXPORT(GatherOffsets);

// A chunk of this size gets huge pages.
constexpr int64_t kChunkBytes = 4 << 20;

// Any finite centre gives the same lists. This one takes out what all items share, such as a constant column or the
// level of their priors, which would otherwise dominate lengths and scales. It is the mean of a sample in the columns
// whose mean exceeds their deviation, and zero in the others, so that items near zero keep their fine scales.
std::vector<float> CentreOf(MatrixView<const float> items) {
  const int64_t samples = std::min<int64_t>(items.rows(), 1024);
  std::vector<float> centre(items.cols());
  for (int64_t p = 0; p < items.cols(); ++p) {
    double mean = 0;
    double mean_square = 0;
    for (int64_t i = 0; i < samples; ++i) {
      const double x = items((2 * i + 1) * items.rows() / (2 * samples), p);
      mean += x / static_cast<double>(samples);
      mean_square += x * x / static_cast<double>(samples);
    }
    if (2 * mean * mean > mean_square) centre[p] = static_cast<float>(mean);  // Never true of infinity or NaN.
  }
  return centre;
}

// Calls `use(first, offsets)` with the offsets of the rows from `first` on, few enough to stay in the L1 cache.
template <typename Use>
void ForOffsets(MatrixView<const float> items, std::span<const int32_t> rows, std::span<const float> centre, Use use) {
  Matrix<float> offsets(64, items.cols());
  for (int64_t first = 0; first < std::ssize(rows); first += offsets.rows()) {
    const int64_t count = std::min(offsets.rows(), std::ssize(rows) - first);
    WALNUT_DISPATCH(GatherOffsets)(items, rows.subspan(first, count), centre.data(), offsets.view());
    use(first, offsets.view().Rows(0, count));
  }
}

// Rounds a length up to its leading 16 bits. Lengths are never negative, so their grades have the same order.
constexpr uint16_t GradeOf(float length) { return (std::bit_cast<uint32_t>(length) + 0xFFFF) >> 16; }

}  // namespace

// The factor covers the rounding of this Dot and of the one to be bounded. The term covers the underflow of both, since
// sqrt(a² + c) · sqrt(b² + c) >= a · b + c.
float LengthBound(std::span<const float> vector) {
  const double roundings = 4.0 * static_cast<double>(vector.size() + 16);
  const double square = Dot(vector, vector) * (1 + roundings * FLT_EPSILON) + roundings * FLT_MIN;
  return std::isnan(square) ? INFINITY : static_cast<float>(std::sqrt(square));
}

Int8Items::Int8Items(MatrixView<const float> items)
    : centre_(CentreOf(items)),
      grades_(items.rows()),
      rows_(items.rows()),
      scales_(RoundUp(items.rows(), kBlockItems), 0),
      chunk_items_(RoundUp(CeilDiv(kChunkBytes, items.cols()), kBlockItems)),
      chunks_(CeilDiv(items.rows(), chunk_items_)) {
  SortByLength(items);
  ParallelFor(items.rows(), chunk_items_, [&](int64_t begin, int64_t end) { PackChunk(items, begin, end); });
  for (const float scale : scales_) largest_scale_ = std::max(largest_scale_, scale);
}

Int8Items::Block Int8Items::block(int64_t index) const {
  const int64_t first = index * kBlockItems;
  return {.rows = std::span(rows_).subspan(first, std::min(kBlockItems, std::ssize(rows_) - first)),
          .scales = &scales_[first],
          .values = *chunks_[first / chunk_items_],
          .first_unit = first % chunk_items_,
          .reach = reach(rows_[first])};
}

void Int8Items::SortByLength(MatrixView<const float> items) {
  std::iota(rows_.begin(), rows_.end(), 0);
  ParallelFor(items.rows(), 8192, [&](int64_t begin, int64_t end) {
    ForOffsets(items, std::span(rows_).subspan(begin, end - begin), centre_, [&](int64_t first, auto offsets) {
      for (int64_t i = 0; i < offsets.rows(); ++i) grades_[begin + first + i] = GradeOf(LengthBound(offsets.Row(i)));
    });
  });

  std::vector<int32_t> places(GradeOf(INFINITY) + 1);
  for (const uint16_t grade : grades_) ++places[grade];
  std::exclusive_scan(places.rbegin(), places.rend(), places.rbegin(), 0);
  for (int32_t row = 0; row < items.rows(); ++row) rows_[places[grades_[row]]++] = row;
}

void Int8Items::PackChunk(MatrixView<const float> items, int64_t begin, int64_t end) {
  Matrix<int8_t> values(RoundUp(end - begin, kBlockItems), items.cols(), 0);
  ForOffsets(items, std::span(rows_).subspan(begin, end - begin), centre_, [&](int64_t first, auto offsets) {
    Quantize(offsets, {values.view().Rows(first, first + offsets.rows()),
                       std::span(scales_).subspan(begin + first, offsets.rows())});
  });
  chunks_[begin / chunk_items_].emplace(QuantizedWeights{.values = values.view(), .scale = 1});
}

}  // namespace walnut::kernels
#endif
