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
#include <vector>

#include "core/arithmetic.h"
#include "core/buffer.h"
#include "kernels/sparse_view.h"
#include "kernels/tile-inl.h"
#include "walnut/view.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {

// What a pass computes, with s_e = f_e · x and t_e = (w0 + w_e) a_e.
enum class Pass {
  kGradient,   // Returns Σ w_e s_e² − 2 t_e s_e, and adds Σ (w_e s_e − t_e) f_e to `sum`.
  kProduct,    // Returns Σ w_e s_e², and adds Σ w_e s_e f_e to `sum`.
  kCurvature,  // Returns Σ w_e s_e².
};

struct RowTotals {
  float weight;        // Σ w_e
  float loss_at_zero;  // Σ t_e a_e
};

inline constexpr int64_t kSweepGroup = 4;  // The number of entries that share a horizontal reduction.
inline constexpr int64_t kSweepPrefetchDistance = 32;

// `Rows` multiplies by a block of the factors, which is at most Rows::kMaxBlock entries in whole groups:
//
//   SetOperand(x)
//   Score<kPrefetches>(rows, count, scores)      Sets scores[e] = rows[e] · x. With kPrefetches, each cache line read
//                                                prefetches one of a later row, which keeps the memory traffic steady.
//   Accumulate(rows, count, coefficients, sum)   Adds Σ coefficients[e] · rows[e] to `sum`.
//
// The scores and coefficients are padded to whole vectors of Rows::Tag.
template <class Rows>
class RowSweep {
 public:
  using Element = Rows::Element;

  // `scales` has a multiplier for each row of `factors`, or is empty. `columns` holds the column indices of all the
  // rows that Select will be given, in order.
  RowSweep(MatrixView<const Element> factors, std::span<const float> scales, std::span<const int32_t> columns,
           float unobserved_weight)
      : rows_(factors.cols()),
        row_bytes_(factors.cols() * sizeof(Element)),
        block_(std::clamp(Rows::kBlockBytes / row_bytes_ / kStep * kStep, kStep, Rows::kMaxBlock)),
        unobserved_weight_(unobserved_weight),
        columns_(columns),
        selected_(columns.size() + kSweepGroup + kSweepPrefetchDistance),
        scales_(scales.empty() ? 0 : columns.size() + kLanes) {
    // These are plain loops because a standard algorithm cannot inline a lambda that is compiled for a SIMD target.
    const int64_t count = std::ssize(columns);
    for (int64_t e = 0; e < count; ++e) selected_[e] = factors.Row(columns[e]).data();
    std::fill(selected_.begin() + count, selected_.end(), factors.data());
    if (scales.empty()) return;
    for (int64_t e = 0; e < count; ++e) scales_[e] = scales[columns[e]];
    std::fill(scales_.begin() + count, scales_.end(), 0.0F);
  }

  // Selects the row on which the following passes work. Its columns must be a subspan of the constructor's `columns`.
  RowTotals Select(const SparseRow& row) {
    const int64_t count = row.size();
    start_ = row.columns.data() - columns_.data();
    size_ = RoundUp(count, kSweepGroup);
    if (count + kLine<float> > std::ssize(weights_)) {
      weights_.resize(2 * (count + kLine<float>));
      targets_.resize(weights_.size());
    }
    const RowTotals totals = row.weights.empty() && row.values.empty() ? WeighAlike(count) : Weigh(row);
    if (!scales_.empty()) FoldInScales(count);
    for (int64_t e = 0; e < kStep; e += kTagLanes) {  // The next row's entries pad the last group, with no weight.
      hn::StoreU(hn::Zero(kTag), kTag, &weights_[count + e]);
      hn::StoreU(hn::Zero(kTag), kTag, &targets_[count + e]);
    }
    return totals;
  }

  // Runs one pass over the selected row. For each block of entries it computes the dot products first and the weighted
  // sum second, so that neither waits for a horizontal reduction, and the sum finds the block in the L1 cache. `x` and
  // `sum` are aligned, and as wide as the factors.
  template <Pass kPass>
  float Run(const float* x, float* sum) {
    const bool is_cached = kPass != Pass::kGradient && size_ * row_bytes_ <= kCachedBytes;
    rows_.SetOperand(x);
    auto total = hn::Zero(kTag);
    for (int64_t begin = 0; begin < size_; begin += block_) {
      const int64_t count = std::min(size_ - begin, block_);
      const Element* const* rows = &selected_[start_ + begin];
      HWY_ALIGN float coefficients[Rows::kMaxBlock];
      is_cached ? rows_.template Score<false>(rows, count, coefficients)
                : rows_.template Score<true>(rows, count, coefficients);
      for (int64_t e = 0; e < count; e += kTagLanes) {
        const auto scores = hn::Load(kTag, coefficients + e);
        const auto targets = kPass == Pass::kGradient ? hn::Load(kTag, &targets_[begin + e]) : hn::Zero(kTag);
        const auto scaled = hn::MulSub(hn::Load(kTag, &weights_[begin + e]), scores, targets);
        total = hn::MulAdd(scores, hn::Sub(scaled, targets), total);
        hn::Store(scaled, kTag, coefficients + e);
      }
      if constexpr (kPass != Pass::kCurvature) rows_.Accumulate(rows, count, coefficients, sum);
    }
    return hn::GetLane(hn::SumOfLanes(kTag, total));
  }

 private:
  static constexpr hn::ScalableTag<float> kFull{};
  static constexpr Rows::Tag kTag{};
  static constexpr int64_t kLanes = hn::MaxLanes(kFull);
  static constexpr int64_t kTagLanes = hn::MaxLanes(kTag);
  static constexpr int64_t kStep = std::max(kSweepGroup, kTagLanes);
  static constexpr int64_t kCachedBytes = 256 << 10;  // This much fits well within the L2 cache.

  RowTotals WeighAlike(int64_t count) {
    const float target = unobserved_weight_ + 1;
    float* weights = weights_.data();
    float* targets = targets_.data();
    for (int64_t e = 0; e < count; e += kLanes) {
      hn::Store(hn::Set(kFull, 1), kFull, weights + e);
      hn::Store(hn::Set(kFull, target), kFull, targets + e);
    }
    return {static_cast<float>(count), static_cast<float>(count) * target};
  }

  RowTotals Weigh(const SparseRow& row) {
    double weight = 0;
    double loss_at_zero = 0;
    for (int64_t e = 0; e < row.size(); ++e) {
      weight += weights_[e] = row.weight(e);
      targets_[e] = (unobserved_weight_ + row.weight(e)) * row.value(e);
      loss_at_zero += targets_[e] * row.value(e);
    }
    return {static_cast<float>(weight), static_cast<float>(loss_at_zero)};
  }

  // An entry whose factors are c times the stored ones acts as the stored ones with the weight c² w and the target c t.
  void FoldInScales(int64_t count) {
    const float* scales = &scales_[start_];
    float* weights = weights_.data();
    float* targets = targets_.data();
    for (int64_t e = 0; e < count; e += kLanes) {
      const auto scale = hn::LoadU(kFull, scales + e);
      hn::Store(hn::Mul(hn::Load(kFull, weights + e), hn::Mul(scale, scale)), kFull, weights + e);
      hn::Store(hn::Mul(hn::Load(kFull, targets + e), scale), kFull, targets + e);
    }
  }

  Rows rows_;
  int64_t row_bytes_;
  int64_t block_;
  float unobserved_weight_;
  std::span<const int32_t> columns_;
  std::vector<const Element*> selected_;  // The factors of each of `columns_`, followed by padding.
  Buffer<float> scales_;                  // Their scales, likewise.
  int64_t start_ = 0;                     // The selected row's offset in `columns_`.
  int64_t size_ = 0;                      // The selected row's entry count, padded to whole groups.
  Buffer<float> weights_;
  Buffer<float> targets_;
};

}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
