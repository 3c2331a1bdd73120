#include "kernels/conjugate_gradient.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "core/buffer.h"
#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conjugate_gradient.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/byte_rows-inl.h"
#include "kernels/half_rows-inl.h"
#include "kernels/row_sweep-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

// Works on x = unit · solution, for which the rounded factors give the true scores as they stand.
template <class Rows>
class RowSolver {
 public:
  RowSolver(const DiagonalizedSide& fixed, const Convergence& convergence, RowSweep<Rows> sweep)
      : fixed_(fixed),
        convergence_(convergence),
        width_(std::ssize(fixed.gramian)),
        sweep_(std::move(sweep)),
        vectors_(kVectorCount, ByteWidth(width_), 0) {}

  // Returns the row's loss afterwards.
  float Improve(const SparseRow& row, float ridge, const float* mean, float* solution) {
    const RowTotals totals = sweep_.Select(row);
    float loss = totals.loss_at_zero + Start(solution, ridge, totals.weight);
    if (mean != nullptr) loss += CentreRidge(solution, ridge, mean);
    loss += sweep_.template Run<Pass::kGradient>(Data(kX), Data(kGradient));

    // Beside the k² that its rotation costs, the steps of a short row are cheap.
    const float tolerance =
        convergence_.tolerance * std::min(1.0F, static_cast<float>(row.size()) / static_cast<float>(width_));
    const float loss_before = loss;
    float slope = 0;  // gradient · preconditioned gradient
    float length = 1;
    for (int step = 1;; ++step) {
      const float previous_slope = std::exchange(slope, Slope());
      float curvature = Turn(step == 1 ? 0 : slope / previous_slope);
      const bool is_last = step == convergence_.max_steps || length * slope < tolerance * loss;
      curvature += is_last ? sweep_.template Run<Pass::kCurvature>(Data(kDirection), nullptr)
                           : sweep_.template Run<Pass::kProduct>(Data(kDirection), Data(kProduct));
      if (!(slope > 0 && curvature > 0)) break;  // Solved already, or singular in this direction.
      length = slope / curvature;
      loss -= length * slope;
      Descend(kX, kDirection, length);
      if (is_last) break;
      Descend(kGradient, kProduct, length);
    }
    const float overshoot = convergence_.overshoot;
    for (int64_t i = 0; i < width_; i += kLanes) {
      const Vector reached = hn::Mul(Get(kX, i), hn::Set(kTag, 1 / fixed_.unit));
      const Vector move = hn::Sub(reached, hn::LoadU(kTag, solution + i));
      hn::StoreU(hn::MulAdd(move, hn::Set(kTag, overshoot), reached), kTag, solution + i);
    }
    return loss + overshoot * overshoot * (loss_before - loss);  // Along the move, the loss is least where it ended.
  }

 private:
  static constexpr hn::ScalableTag<float> kTag{};
  static constexpr int64_t kLanes = hn::MaxLanes(kTag);
  using Vector = hn::Vec<decltype(kTag)>;

  enum Name { kX, kDiagonal, kPreconditioner, kGradient, kDirection, kProduct, kVectorCount };

  float* Data(Name name) { return vectors_.Row(name).data(); }
  HWY_INLINE Vector Get(Name name, int64_t i) { return hn::Load(kTag, Data(name) + i); }
  HWY_INLINE void Put(Name name, int64_t i, Vector v) { hn::Store(v, kTag, Data(name) + i); }
  static HWY_INLINE float Total(Vector v) { return hn::GetLane(hn::SumOfLanes(kTag, v)); }

  // Sets up the diagonal part D of the system, and returns xᵀDx. The preconditioner adds to D what the row's entries
  // would put on the diagonal if they were typical ones.
  HWY_INLINE float Start(const float* solution, float ridge, float weight) {
    const float scale = 1 / (fixed_.unit * fixed_.unit);
    Vector loss = hn::Zero(kTag);
    for (int64_t i = 0; i < width_; i += kLanes) {
      const Vector x = hn::Mul(hn::LoadU(kTag, solution + i), hn::Set(kTag, fixed_.unit));
      const Vector diagonal = hn::MulAdd(hn::LoadU(kTag, &fixed_.gramian[i]),
                                         hn::Set(kTag, fixed_.unobserved_weight * scale), hn::Set(kTag, ridge * scale));
      const Vector expected =
          hn::MulAdd(hn::LoadU(kTag, &fixed_.typical[i]), hn::Set(kTag, std::max(weight, 0.0F) * scale), diagonal);
      Put(kX, i, x);
      Put(kDiagonal, i, diagonal);
      Put(kPreconditioner, i,
          hn::IfThenElseZero(hn::Gt(expected, hn::Zero(kTag)), hn::Div(hn::Set(kTag, 1), expected)));
      Put(kGradient, i, hn::Mul(diagonal, x));
      Put(kDirection, i, hn::Zero(kTag));
      loss = hn::MulAdd(hn::Mul(diagonal, x), x, loss);
    }
    return Total(loss);
  }

  // Turns the penalty ridge · |solution|² into ridge · |solution − mean|², and returns what that adds to the loss.
  HWY_INLINE float CentreRidge(const float* solution, float ridge, const float* mean) {
    Vector added = hn::Zero(kTag);
    for (int64_t i = 0; i < width_; i += kLanes) {
      const Vector centre = hn::LoadU(kTag, mean + i);
      Put(kGradient, i, hn::NegMulAdd(centre, hn::Set(kTag, ridge / fixed_.unit), Get(kGradient, i)));
      added = hn::MulAdd(centre, hn::NegMulAdd(hn::LoadU(kTag, solution + i), hn::Set(kTag, 2), centre), added);
    }
    return ridge * Total(added);
  }

  HWY_INLINE float Slope() {
    Vector slope = hn::Zero(kTag);
    for (int64_t i = 0; i < width_; i += kLanes) {
      slope = hn::MulAdd(hn::Mul(Get(kPreconditioner, i), Get(kGradient, i)), Get(kGradient, i), slope);
    }
    return Total(slope);
  }

  // Sets the next direction p and the diagonal's part of its product, and returns pᵀDp.
  HWY_INLINE float Turn(float momentum) {
    Vector curvature = hn::Zero(kTag);
    for (int64_t i = 0; i < width_; i += kLanes) {
      const Vector direction =
          hn::MulAdd(Get(kDirection, i), hn::Set(kTag, momentum), hn::Mul(Get(kPreconditioner, i), Get(kGradient, i)));
      const Vector product = hn::Mul(Get(kDiagonal, i), direction);
      Put(kDirection, i, direction);
      Put(kProduct, i, product);
      curvature = hn::MulAdd(product, direction, curvature);
    }
    return Total(curvature);
  }

  HWY_INLINE void Descend(Name moved, Name along, float length) {
    for (int64_t i = 0; i < width_; i += kLanes) {
      Put(moved, i, hn::NegMulAdd(Get(along, i), hn::Set(kTag, length), Get(moved, i)));
    }
  }

  DiagonalizedSide fixed_;
  Convergence convergence_;
  int64_t width_;
  RowSweep<Rows> sweep_;
  Matrix<float> vectors_;
};

double ImproveRows(const SparseView& rows, std::span<const float> ridges, const DiagonalizedSide& fixed,
                   const Convergence& convergence, MatrixView<float> solutions, MatrixView<const float> means) {
  if (rows.rows() == 0) return 0;
  const auto improve = [&](auto sweep) HWY_ATTR {
    RowSolver solver(fixed, convergence, std::move(sweep));
    double loss = 0;
    for (int64_t i = 0; i < rows.rows(); ++i) {
      if (const SparseRow row = rows.Row(i); row.size() > 0) {
        const float* mean = means.rows() > 0 ? means.Row(i).data() : nullptr;
        loss += solver.Improve(row, ridges[i], mean, solutions.Row(i).data());
      } else {
        std::ranges::fill(solutions.Row(i), 0.0F);
      }
    }
    return loss;
  };
  const std::span<const int32_t> columns = rows.columns.subspan(rows.offsets.front(), rows.entries());
  const float w0 = fixed.unobserved_weight;
  if (const auto* halves = std::get_if<MatrixView<const Half>>(&fixed.factors)) {
    return improve(RowSweep<HalfRows>(*halves, {}, columns, w0));
  }
  const auto& [bytes, scales] = std::get<ByteFactors>(fixed.factors);
  if (HasDotMultiplier()) return improve(RowSweep<ByteRows<DotMultiplier>>(bytes, scales, columns, w0));
  return improve(RowSweep<ByteRows<BaseMultiplier>>(bytes, scales, columns, w0));
}

void RoundToBytes(MatrixView<const float> from, float unit, MatrixView<int8_t> to, std::span<float> scales) {
  for (int64_t row = 0; row < from.rows(); ++row) scales[row] = RoundRow(from.Row(row), to.Row(row).data()) / unit;
}

void RoundToHalves(MatrixView<const float> from, float unit, MatrixView<Half> to) {
  constexpr hn::ScalableTag<float> d;
  const hn::Rebind<hwy::float16_t, decltype(d)> half;
  const hn::RebindToUnsigned<decltype(d)> bits;
  for (int64_t row = 0; row < from.rows(); ++row) {
    for (int64_t i = 0; i < from.cols(); i += hn::MaxLanes(d)) {
      const auto scaled = hn::Mul(hn::LoadU(d, &from(row, i)), hn::Set(d, 1 / unit));
      // Rounded here, because a target without the instruction cuts the last bits off.
      const auto rounded = hn::And(hn::Add(hn::BitCast(bits, scaled), hn::Set(bits, 0x1000)), hn::Set(bits, ~0x1FFFU));
      hn::StoreU(hn::DemoteTo(half, hn::BitCast(d, rounded)), half, reinterpret_cast<hwy::float16_t*>(&to(row, i)));
    }
  }
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(ImproveRows);
HWY_EXPORT(RoundToBytes);
HWY_EXPORT(RoundToHalves);

double ImproveRows(const SparseView& rows, std::span<const float> ridges, const DiagonalizedSide& fixed,
                   const Convergence& convergence, MatrixView<float> solutions, MatrixView<const float> means) {
  return WALNUT_DISPATCH(ImproveRows)(rows, ridges, fixed, convergence, solutions, means);
}

void RoundToBytes(MatrixView<const float> from, float unit, MatrixView<int8_t> to, std::span<float> scales) {
  WALNUT_DISPATCH(RoundToBytes)(from, unit, to, scales);
}

void RoundToHalves(MatrixView<const float> from, float unit, MatrixView<Half> to) {
  WALNUT_DISPATCH(RoundToHalves)(from, unit, to);
}

}  // namespace walnut::kernels
#endif
