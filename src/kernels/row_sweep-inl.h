// The inner loop of the conjugate-gradient solver: one pass over the factors that a row's entries select.

#if defined(WALNUT_KERNELS_ROW_SWEEP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef WALNUT_KERNELS_ROW_SWEEP_INL_H_
#undef WALNUT_KERNELS_ROW_SWEEP_INL_H_
#else
#define WALNUT_KERNELS_ROW_SWEEP_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "core/arithmetic.h"
#include "core/buffer.h"
#include "core/prefetch.h"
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

  // `columns` holds the column indices of all the rows that Select will be given, in order.
  RowSweep(MatrixView<const Half> factors, std::span<const int32_t> columns, float unobserved_weight)
      : width_(factors.cols()),
        block_(std::clamp(kBlockHalves / width_ / kGroup * kGroup, kGroup, kMaxBlock)),
        unobserved_weight_(unobserved_weight),
        columns_(columns),
        selected_(columns.size() + kGroup + kPrefetchDistance) {
    const auto factors_of = [factors](int32_t column) { return factors.Row(column).data(); };
    std::fill(std::ranges::transform(columns, selected_.begin(), factors_of).out, selected_.end(), factors.data());
  }

  // Selects the row on which the following passes work. Its columns must be a subspan of the constructor's `columns`.
  Totals Select(const SparseRow& row) {
    const int64_t count = row.size();
    start_ = row.columns.data() - columns_.data();
    size_ = RoundUp(count, kGroup);
    if (count + kLine<float> > std::ssize(weights_)) {
      weights_.resize(2 * (count + kLine<float>));
      targets_.resize(weights_.size());
    }
    const Totals totals = row.weights.empty() && row.values.empty() ? WeighAlike(count) : Weigh(row);
    for (int64_t e = 0; e < kGroup; e += kQuadLanes) {  // The next row's entries pad the last group, with no weight.
      hn::StoreU(hn::Zero(kQuad), kQuad, &weights_[count + e]);
      hn::StoreU(hn::Zero(kQuad), kQuad, &targets_[count + e]);
    }
    return totals;
  }

  // Runs one pass over the selected row. For each block of entries it computes the dot products first and the weighted
  // sum second, so that neither waits for a horizontal reduction, and the sum finds the block in the L1 cache. `x` and
  // `sum` are [k], and aligned.
  template <Pass kPass>
  float Run(const float* x, float* sum) const {
    const bool is_cached = kPass != kGradient && size_ * width_ <= kCachedHalves;
    Quad total = hn::Zero(kQuad);
    for (int64_t begin = 0; begin < size_; begin += block_) {
      const int64_t count = std::min(size_ - begin, block_);
      const Half* const* rows = &selected_[start_ + begin];
      HWY_ALIGN float coefficients[kMaxBlock];
      is_cached ? Score<false>(rows, count, x, coefficients) : Score<true>(rows, count, x, coefficients);
      for (int64_t e = 0; e < count; e += kQuadLanes) {
        const Quad scores = hn::Load(kQuad, coefficients + e);
        const Quad targets = kPass == kGradient ? hn::Load(kQuad, &targets_[begin + e]) : hn::Zero(kQuad);
        const Quad scaled = hn::MulSub(hn::Load(kQuad, &weights_[begin + e]), scores, targets);
        total = hn::MulAdd(scores, hn::Sub(scaled, targets), total);
        hn::Store(scaled, kQuad, coefficients + e);
      }
      if constexpr (kPass != kCurvature) Accumulate(rows, count, coefficients, sum);
    }
    return hn::GetLane(hn::SumOfLanes(kQuad, total));
  }

 private:
  static constexpr hn::ScalableTag<float> kFull{};
  static constexpr hn::CappedTag<float, 4> kQuad{};
  using Vector = hn::Vec<decltype(kFull)>;
  using Quad = hn::Vec<decltype(kQuad)>;

  static constexpr int64_t kLanes = hn::MaxLanes(kFull);
  static constexpr int64_t kQuadLanes = hn::MaxLanes(kQuad);
  static constexpr int64_t kGroup = 4;  // The number of entries that share a horizontal reduction.
  static constexpr int64_t kMaxBlock = 32;
  static constexpr int64_t kBlockHalves = 1 << 12;   // This many halves fit well within the L1 cache.
  static constexpr int64_t kCachedHalves = 1 << 17;  // This many fit well within the L2 cache.
  static constexpr int64_t kPrefetchDistance = 32;

  static HWY_INLINE Vector Widen(const Half* halves) {
    const hn::Rebind<hwy::float16_t, decltype(kFull)> half;
    return hn::PromoteTo(kFull, hn::LoadU(half, reinterpret_cast<const hwy::float16_t*>(halves)));
  }

  Totals WeighAlike(int64_t count) {
    const float target = unobserved_weight_ + 1;
    float* weights = weights_.data();
    float* targets = targets_.data();
    for (int64_t e = 0; e < count; e += kLanes) {
      hn::Store(hn::Set(kFull, 1), kFull, weights + e);
      hn::Store(hn::Set(kFull, target), kFull, targets + e);
    }
    return {static_cast<float>(count), static_cast<float>(count) * target};
  }

  Totals Weigh(const SparseRow& row) {
    double weight = 0;
    double loss_at_zero = 0;
    for (int64_t e = 0; e < row.size(); ++e) {
      weight += weights_[e] = row.weight(e);
      targets_[e] = (unobserved_weight_ + row.weight(e)) * row.value(e);
      loss_at_zero += targets_[e] * row.value(e);
    }
    return {static_cast<float>(weight), static_cast<float>(loss_at_zero)};
  }

  // Sets scores[e] = rows[e] · x. With kPrefetches, each cache line read prefetches one of a later row, which keeps the
  // memory traffic steady.
  template <bool kPrefetches>
  HWY_INLINE void Score(const Half* const* rows, int64_t count, const float* x, float* scores) const {
    for (int64_t first = 0; first < count; first += kGroup) {
      Vector dots[kGroup];
      WALNUT_UNROLL for (Vector& dot : dots) dot = hn::Zero(kFull);
      const auto add = [&](int64_t from, auto columns) HWY_ATTR {
        constexpr int64_t kColumns = columns;
        WALNUT_UNROLL for (int e = 0; e < kGroup; ++e) {
          if constexpr (kPrefetches) Prefetch(rows[first + e + kPrefetchDistance] + from);
          WALNUT_UNROLL for (int64_t i = 0; i < kColumns; i += kLanes) {
            dots[e] = hn::MulAdd(Widen(rows[first + e] + from + i), hn::Load(kFull, x + from + i), dots[e]);
          }
        }
      };
      int64_t i = 0;
      for (; i + kLine<Half> <= width_; i += kLine<Half>) add(i, std::integral_constant<int64_t, kLine<Half>>());
      if (i < width_) add(i, std::integral_constant<int64_t, kLine<Half> / 2>());
      SumFour(kFull, dots, scores + first);
    }
  }

  // sum += Σ coefficients[e] · rows[e], in strips that stay in registers.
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

  int64_t width_;
  int64_t block_;
  float unobserved_weight_;
  std::span<const int32_t> columns_;
  std::vector<const Half*> selected_;  // The factors of each of `columns_`, followed by padding.
  int64_t start_ = 0;                  // The selected row's offset in `columns_` and `selected_`.
  int64_t size_ = 0;                   // The selected row's entry count, padded to whole groups.
  Buffer<float> weights_;
  Buffer<float> targets_;
};

}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
