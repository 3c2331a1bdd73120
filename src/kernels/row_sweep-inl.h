// The inner loop of the conjugate-gradient solver: one pass over the factors that a row's entries select.

#if defined(WALNUT_KERNELS_ROW_SWEEP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef WALNUT_KERNELS_ROW_SWEEP_INL_H_
#undef WALNUT_KERNELS_ROW_SWEEP_INL_H_
#else
#define WALNUT_KERNELS_ROW_SWEEP_INL_H_
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/arithmetic.h"
#include "core/buffer.h"
#include "kernels/conjugate_gradient.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {

class RowSweep {
 public:
  // What a pass computes, with s_e = f_e · x and t_e = (w0 + w_e) a_e.
  enum Pass {
    kGradient,   // Returns Σ w_e s_e² − 2 t_e s_e, and adds Σ (w_e s_e − t_e) f_e to `sum`.
    kProduct,    // Returns Σ w_e s_e², and adds Σ w_e s_e f_e to `sum`.
    kCurvature,  // Returns Σ w_e s_e².
  };

  struct Totals {
    float weight;        // Σ w_e
    float loss_at_zero;  // Σ t_e a_e
  };

  // `upcoming` is every column that the rows will select, in order. It steers the prefetching.
  RowSweep(MatrixView<const Half> factors, std::span<const int32_t> upcoming)
      : factors_(factors), upcoming_(upcoming), block_(factors.cols() <= 256 ? kMaxBlock : kGroup) {}

  // Makes `row`, whose columns must be the next in `upcoming`, the subject of the passes that follow.
  Totals Select(const SparseRow& row, float unobserved_weight) {
    start_ = row.columns.data() - upcoming_.data();
    size_ = RoundUp(row.size(), kGroup / 2);
    if (size_ > std::ssize(selected_)) {
      selected_.resize(2 * size_);
      weights_.resize(2 * size_);
      targets_.resize(2 * size_);
    }
    // The padding has no weight, and repeats a row that is in the cache anyway.
    for (int64_t e = size_ - kGroup / 2; e < size_; ++e) Set(e, row.columns.back(), 0, 0);
    if (row.weights.empty() && row.values.empty()) {
      for (int64_t e = 0; e < row.size(); ++e) Set(e, row.columns[e], 1, unobserved_weight + 1);
      return {static_cast<float>(row.size()), static_cast<float>(row.size()) * (unobserved_weight + 1)};
    }
    double weight = 0;
    double loss_at_zero = 0;
    for (int64_t e = 0; e < row.size(); ++e) {
      Set(e, row.columns[e], row.weight(e), (unobserved_weight + row.weight(e)) * row.value(e));
      weight += weights_[e];
      loss_at_zero += targets_[e] * row.value(e);
    }
    return {static_cast<float>(weight), static_cast<float>(loss_at_zero)};
  }

  // Takes a block's dot products first and its sum second, so that neither waits for a horizontal reduction, and the
  // second finds the block in the first-level cache. `x` and `sum` are [k], aligned.
  template <Pass kPass>
  float Run(const float* x, float* sum) {
    auto total = hn::Zero(kQuad);
    for (int64_t begin = 0; begin < size_; begin += block_) {
      const int64_t end = std::min(size_, begin + block_);
      HWY_ALIGN float coefficients[kMaxBlock];
      int64_t e = begin;
      for (; e + kGroup <= end; e += kGroup) Score<kPass, kGroup>(e, x, coefficients + (e - begin), total);
      if (e < end) Score<kPass, kGroup / 2>(e, x, coefficients + (e - begin), total);
      if constexpr (kPass != kCurvature) {
        for (e = begin; e + kGroup <= end; e += kGroup) Accumulate<kGroup>(e, coefficients + (e - begin), sum);
        if (e < end) Accumulate<kGroup / 2>(e, coefficients + (e - begin), sum);
      }
    }
    return hn::GetLane(hn::SumOfLanes(kQuad, total));
  }

 private:
  static constexpr hn::ScalableTag<float> kFull{};
  static constexpr hn::CappedTag<float, 4> kQuad{};
  using Vector = hn::Vec<decltype(kFull)>;
  using Quad = hn::Vec<decltype(kQuad)>;

  static constexpr int64_t kLanes = hn::MaxLanes(kFull);
  static constexpr int64_t kGroup = 8;  // Entries that share each load of x or of the sum.
  static constexpr int64_t kMaxBlock = 32;
  static constexpr int64_t kPrefetchDistance = 16;
  static constexpr int64_t kCachedEntries = 1024;  // A longer row is prefetched on every pass.

  HWY_INLINE void Set(int64_t e, int32_t column, float weight, float target) {
    selected_[e] = factors_.Row(column).data();
    weights_[e] = weight;
    targets_[e] = target;
  }

  static HWY_INLINE Vector Widen(const Half* halves) {
    const hn::Rebind<hwy::float16_t, decltype(kFull)> half;
    return hn::PromoteTo(kFull, hn::LoadU(half, reinterpret_cast<const hwy::float16_t*>(halves)));
  }

  template <Pass kPass, int64_t kCount>
  HWY_INLINE void Score(int64_t first, const float* x, float* coefficients, Quad& total) {
    if (kPass == kGradient || size_ > kCachedEntries) Prefetch(start_ + first + kPrefetchDistance, kCount);
    const Half* rows[kCount];
    Vector dots[kCount / 4][4];
    WALNUT_UNROLL for (int64_t e = 0; e < kCount; ++e) {
      rows[e] = selected_[first + e];
      dots[e / 4][e % 4] = hn::Zero(kFull);
    }
    for (int64_t i = 0; i < factors_.cols(); i += kLanes) {
      const Vector xi = hn::Load(kFull, x + i);
      WALNUT_UNROLL for (int64_t e = 0; e < kCount; ++e) dots[e / 4][e % 4] =
          hn::MulAdd(Widen(rows[e] + i), xi, dots[e / 4][e % 4]);
    }
    WALNUT_UNROLL for (int64_t e = 0; e < kCount; e += hn::MaxLanes(kQuad)) {
      if (e % 4 == 0) SumFour(kFull, dots[e / 4], coefficients + e);
      const Quad scores = hn::Load(kQuad, coefficients + e);
      const Quad targets = kPass == kGradient ? hn::Load(kQuad, &targets_[first + e]) : hn::Zero(kQuad);
      const Quad scaled = hn::MulSub(hn::Load(kQuad, &weights_[first + e]), scores, targets);
      total = hn::MulAdd(scores, hn::Sub(scaled, targets), total);
      hn::Store(scaled, kQuad, coefficients + e);
    }
  }

  template <int64_t kCount>
  HWY_INLINE void Accumulate(int64_t first, const float* coefficients, float* sum) {
    const Half* rows[kCount];
    Vector scales[kCount];
    WALNUT_UNROLL for (int64_t e = 0; e < kCount; ++e) {
      rows[e] = selected_[first + e];
      scales[e] = hn::Set(kFull, coefficients[e]);
    }
    const int64_t width = factors_.cols();
    for (int64_t i = 0; i < width; i += kLanes) {
      Vector part = hn::Load(kFull, sum + i);
      WALNUT_UNROLL for (int64_t e = 0; e < kCount; ++e) part = hn::MulAdd(Widen(rows[e] + i), scales[e], part);
      hn::Store(part, kFull, sum + i);
    }
  }

  HWY_INLINE void Prefetch(int64_t first, int64_t count) const {
    if (first + count > std::ssize(upcoming_)) return;
    for (int64_t i = 0; i < factors_.cols(); i += kAlignment / sizeof(Half)) {
      WALNUT_UNROLL for (int64_t e = 0; e < count; ++e) hwy::Prefetch(&factors_(upcoming_[first + e], i));
    }
  }

  MatrixView<const Half> factors_;
  std::span<const int32_t> upcoming_;
  int64_t block_;
  int64_t start_ = 0;  // Of the selected row, in `upcoming_`.
  int64_t size_ = 0;   // Its entries, padded to half a group.
  std::vector<const Half*> selected_;
  Buffer<float> weights_;
  Buffer<float> targets_;
};

}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
