#include "kernels/dot.h"

#include <algorithm>

#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dot.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kPrefetchDistance = 8;

// Every product and sum is an explicit vector operation, so the compiler cannot round two inlined copies differently.
HWY_INLINE float DotOf(const float* a, const float* b, int64_t size) {
  constexpr hn::ScalableTag<float> d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  int64_t i = 0;
  for (; i + 2 * kLanes <= size; i += 2 * kLanes) {
    even = hn::MulAdd(hn::LoadU(d, a + i), hn::LoadU(d, b + i), even);
    odd = hn::MulAdd(hn::LoadU(d, a + i + kLanes), hn::LoadU(d, b + i + kLanes), odd);
  }
  if (i + kLanes <= size) {
    even = hn::MulAdd(hn::LoadU(d, a + i), hn::LoadU(d, b + i), even);
    i += kLanes;
  }
  if (i < size && size >= kLanes) {  // The last vector overlaps the one before it.
    const auto done = hn::FirstN(d, kLanes - (size - i));
    const auto rest = [&](const float* x)
                          HWY_ATTR { return hn::IfThenZeroElse(done, hn::LoadU(d, x + size - kLanes)); };
    odd = hn::MulAdd(rest(a), rest(b), odd);
  } else if (i < size) {
    constexpr hn::CappedTag<float, 1> one;
    auto sum = hn::Zero(one);
    for (; i < size; ++i) sum = hn::MulAdd(hn::LoadU(one, a + i), hn::LoadU(one, b + i), sum);
    return hn::GetLane(sum);
  }
  return hn::GetLane(hn::SumOfLanes(d, hn::Add(even, odd)));
}

// The hardware follows a long row by itself, once it has seen its start.
HWY_INLINE void PrefetchRow(std::span<const float> row) {
  for (size_t i = 0; i < std::min<size_t>(row.size(), 128); i += 16) hwy::Prefetch(row.data() + i);
}

float Dot(std::span<const float> a, std::span<const float> b) { return DotOf(a.data(), b.data(), std::ssize(a)); }

void DotRows(std::span<const float> vector, MatrixView<const float> matrix, std::span<const int32_t> rows,
             std::span<float> out) {
  for (int64_t e = 0; e < std::ssize(rows); ++e) {
    if (e + kPrefetchDistance < std::ssize(rows)) PrefetchRow(matrix.Row(rows[e + kPrefetchDistance]));
    out[e] = DotOf(vector.data(), matrix.Row(rows[e]).data(), matrix.cols());
  }
}

void MaskedProduct(MatrixView<const float> a, MatrixView<const float> b, MatrixView<const int64_t> pairs,
                   std::span<float> out) {
  for (int64_t e = 0; e < pairs.rows(); ++e) {
    if (const int64_t ahead = e + kPrefetchDistance; ahead < pairs.rows()) {
      if (pairs(ahead, 0) != pairs(ahead - 1, 0)) PrefetchRow(a.Row(pairs(ahead, 0)));
      if (pairs(ahead, 1) != pairs(ahead - 1, 1)) PrefetchRow(b.Row(pairs(ahead, 1)));
    }
    out[e] = DotOf(a.Row(pairs(e, 0)).data(), b.Row(pairs(e, 1)).data(), a.cols());
  }
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(Dot);
HWY_EXPORT(DotRows);
HWY_EXPORT(MaskedProduct);

float Dot(std::span<const float> a, std::span<const float> b) { return WALNUT_DISPATCH(Dot)(a, b); }

void DotRows(std::span<const float> vector, MatrixView<const float> matrix, std::span<const int32_t> rows,
             std::span<float> out) {
  WALNUT_DISPATCH(DotRows)(vector, matrix, rows, out);
}

void MaskedProduct(MatrixView<const float> a, MatrixView<const float> b, MatrixView<const int64_t> pairs,
                   std::span<float> out) {
  WALNUT_DISPATCH(MaskedProduct)(a, b, pairs, out);
}

}  // namespace walnut::kernels
#endif
