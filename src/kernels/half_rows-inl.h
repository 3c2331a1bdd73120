// How a RowSweep multiplies by factors that are stored in half precision.

#if defined(WALNUT_KERNELS_HALF_ROWS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef WALNUT_KERNELS_HALF_ROWS_INL_H_
#undef WALNUT_KERNELS_HALF_ROWS_INL_H_
#else
#define WALNUT_KERNELS_HALF_ROWS_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "core/prefetch.h"
#include "kernels/rounded_factors.h"
#include "kernels/row_sweep-inl.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {

class HalfRows {
 public:
  using Element = Half;
  using Tag = hn::CappedTag<float, kSweepGroup>;  // A wider load would have to wait for the stores of Score.
  static constexpr int64_t kMaxBlock = 32;
  static constexpr int64_t kBlockBytes = 8 << 10;

  explicit HalfRows(int64_t width) : width_(width) {}

  void SetOperand(const float* x) { x_ = x; }

  template <bool kPrefetches>
  HWY_INLINE void Score(const Half* const* rows, int64_t count, float* scores) const {
    for (int64_t first = 0; first < count; first += kSweepGroup) {
      Vector dots[kSweepGroup];
      WALNUT_UNROLL for (Vector& dot : dots) dot = hn::Zero(kFull);
      const auto add = [&](int64_t from, auto columns) HWY_ATTR {
        constexpr int64_t kColumns = columns;
        WALNUT_UNROLL for (int e = 0; e < kSweepGroup; ++e) {
          if constexpr (kPrefetches) Prefetch(rows[first + e + kSweepPrefetchDistance] + from);
          WALNUT_UNROLL for (int64_t i = 0; i < kColumns; i += kLanes) {
            dots[e] = hn::MulAdd(Widen(rows[first + e] + from + i), hn::Load(kFull, x_ + from + i), dots[e]);
          }
        }
      };
      int64_t i = 0;
      for (; i + kLine<Half> <= width_; i += kLine<Half>) add(i, std::integral_constant<int64_t, kLine<Half>>());
      if (i < width_) add(i, std::integral_constant<int64_t, kLine<Half> / 2>());
      SumFour(kFull, dots, scores + first);
    }
  }

  // Works in strips that stay in registers.
  void Accumulate(const Half* const* rows, int64_t count, const float* coefficients, float* sum) const {
    constexpr int kWidest = std::max(1, 8 / kVectorsPerPanel<float>);
    for (int64_t i = 0; i < width_;) {
      WithConstant<kWidest>(std::min<int64_t>((width_ - i) / kLine<float>, kWidest), [&](auto panels) HWY_ATTR {
        constexpr int kVectors = panels * kVectorsPerPanel<float>;
        Vector strip[kVectors];
        WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) strip[v] = hn::Load(kFull, sum + i + v * kLanes);
        _Pragma("GCC unroll 2") for (int64_t e = 0; e < count; ++e) {
          const Vector scale = hn::Set(kFull, coefficients[e]);
          const Half* row = rows[e] + i;
          WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) strip[v] =
              hn::MulAdd(Widen(row + v * kLanes), scale, strip[v]);
        }
        WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) hn::Store(strip[v], kFull, sum + i + v * kLanes);
        i += kVectors * kLanes;
      });
    }
  }

 private:
  static constexpr hn::ScalableTag<float> kFull{};
  static constexpr int64_t kLanes = hn::MaxLanes(kFull);
  using Vector = hn::Vec<decltype(kFull)>;

  static HWY_INLINE Vector Widen(const Half* halves) {
    const hn::Rebind<hwy::float16_t, decltype(kFull)> half;
    return hn::PromoteTo(kFull, hn::LoadU(half, reinterpret_cast<const hwy::float16_t*>(halves)));
  }

  int64_t width_;
  const float* x_ = nullptr;
};

}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
