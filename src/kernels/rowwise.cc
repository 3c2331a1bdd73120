#include "kernels/rowwise.h"

#include <cmath>

#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rowwise.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

// Returns the mean in every lane.
template <typename Term>
HWY_INLINE Floats MeanAcross(int64_t width, const Term& term) {
  return hn::Mul(SumAcross(width, term), hn::Set(d, 1 / static_cast<float>(width)));
}

void Combine(float a, std::span<const float> x, float b, std::span<const float> y, std::span<float> out) {
  Across(std::ssize(out),
         [&](auto at) HWY_ATTR { at.Set(out, hn::MulAdd(hn::Set(d, a), at.Of(x), hn::Mul(hn::Set(d, b), at.Of(y)))); });
}

void ScaleRows(MatrixView<const float> x, std::span<const float> factors, MatrixView<float> out) {
  for (int64_t i = 0; i < x.rows(); ++i) {
    const Floats factor = hn::Set(d, factors[i]);
    Across(x.cols(), [&](auto at) HWY_ATTR { at.Set(out.Row(i), hn::Mul(factor, at.Of(x.Row(i)))); });
  }
}

void PoolRows(MatrixView<const float> rows, float factor, std::span<float> sum) {
  Across(std::ssize(sum), [&](auto at) HWY_ATTR {
    Floats total = hn::Zero(d);
    for (int64_t i = 0; i < rows.rows(); ++i) total = hn::Add(total, at.Of(rows.Row(i)));
    at.Set(sum, hn::Mul(total, hn::Set(d, factor)));
  });
}

int64_t FindAbove(std::span<const float> values, int64_t begin, float threshold) {
  const int64_t size = std::ssize(values);
  while (begin + kLanes <= size && hn::AllTrue(d, hn::Le(hn::LoadU(d, &values[begin]), hn::Set(d, threshold)))) {
    begin += kLanes;
  }
  while (begin < size && values[begin] <= threshold) ++begin;
  return begin;
}

// A row, shifted to a mean of zero and scaled to a variance of one.
struct Standardised {
  HWY_INLINE Standardised(std::span<const float> x, float epsilon) : row(x) {
    mean = MeanAcross(std::ssize(row), [&](auto at) HWY_ATTR { return at.Of(row); });
    const Floats variance = MeanAcross(std::ssize(row), [&](auto at) HWY_ATTR {
      const Floats centred = hn::Sub(at.Of(row), mean);
      return hn::Mul(centred, centred);
    });
    scale = hn::Set(d, 1 / std::sqrt(hn::GetLane(variance) + epsilon));
  }

  template <bool kWhole>
  HWY_INLINE Floats operator[](Columns<kWhole> at) const {
    return hn::Mul(hn::Sub(at.Of(row), mean), scale);
  }

  std::span<const float> row;
  Floats mean;
  Floats scale;
};

void Normalize(const LayerNorm& norm, MatrixView<const float> x, MatrixView<float> y) {
  for (int64_t i = 0; i < x.rows(); ++i) {
    const Standardised z(x.Row(i), norm.epsilon);
    Across(x.cols(),
           [&](auto at) HWY_ATTR { at.Set(y.Row(i), hn::MulAdd(z[at], at.Of(norm.gain), at.Of(norm.bias))); });
  }
}

// With dz = dy * gain:  dx = scale * (dz - mean(dz) - z * mean(dz * z)).
void NormalizeBackward(const LayerNorm& norm, MatrixView<const float> x, MatrixView<const float> y_gradient,
                       const LayerNormGradients& gradients) {
  for (int64_t i = 0; i < x.rows(); ++i) {
    const Standardised z(x.Row(i), norm.epsilon);
    const std::span dy = y_gradient.Row(i);
    const auto dz = [&](auto at) HWY_ATTR { return hn::Mul(at.Of(dy), at.Of(norm.gain)); };
    const Floats shift = MeanAcross(x.cols(), dz);
    const Floats stretch = MeanAcross(x.cols(), [&](auto at) HWY_ATTR { return hn::Mul(dz(at), z[at]); });
    Across(x.cols(), [&](auto at) HWY_ATTR {
      at.Set(gradients.gain, hn::MulAdd(at.Of(dy), z[at], at.Of(gradients.gain)));
      at.Set(gradients.bias, hn::Add(at.Of(dy), at.Of(gradients.bias)));
      at.Set(gradients.x.Row(i), hn::Mul(z.scale, hn::NegMulAdd(z[at], stretch, hn::Sub(dz(at), shift))));
    });
  }
}

void ExponentiateColumns(MatrixView<float> scores, std::span<const float> bias, const RunningSoftmax& running) {
  constexpr int kVectors = 4;  // Side by side, so that no maximum or sum waits for the one before it.
  for (int64_t j = 0; j < kExponentColumns; j += kVectors * kLanes) {
    const auto cell = [&](int64_t i, int v) { return &scores(i, j + v * kLanes); };
    Floats maxima[kVectors];
    Floats sums[kVectors];
    WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) maxima[v] = hn::LoadU(d, &running.maxima[j + v * kLanes]);
    for (int64_t i = 0; i < scores.rows(); ++i) {
      WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) {
        maxima[v] = hn::Max(maxima[v], hn::Add(hn::LoadU(d, cell(i, v)), hn::Set(d, bias[i])));
      }
    }
    WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) {
      const int64_t at = j + v * kLanes;
      const Floats shrink = ExpOfNegative(hn::Sub(hn::LoadU(d, &running.maxima[at]), maxima[v]));
      sums[v] = hn::Mul(shrink, hn::LoadU(d, &running.sums[at]));
      hn::StoreU(shrink, d, &running.shrinks[at]);
      hn::StoreU(maxima[v], d, &running.maxima[at]);
    }
    for (int64_t i = 0; i < scores.rows(); ++i) {
      const Floats offset = hn::Set(d, bias[i]);
      WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Floats power = ExpOfNegative(hn::Sub(hn::Add(hn::LoadU(d, cell(i, v)), offset), maxima[v]));
        hn::StoreU(power, d, cell(i, v));
        sums[v] = hn::Add(sums[v], power);
      }
    }
    WALNUT_UNROLL for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, &running.sums[j + v * kLanes]);
  }
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(Combine);
HWY_EXPORT(ScaleRows);
HWY_EXPORT(PoolRows);
HWY_EXPORT(FindAbove);
HWY_EXPORT(Normalize);
HWY_EXPORT(NormalizeBackward);
HWY_EXPORT(ExponentiateColumns);

void Combine(float a, std::span<const float> x, float b, std::span<const float> y, std::span<float> out) {
  WALNUT_DISPATCH(Combine)(a, x, b, y, out);
}

void ScaleRows(MatrixView<const float> x, std::span<const float> factors, MatrixView<float> out) {
  WALNUT_DISPATCH(ScaleRows)(x, factors, out);
}

void PoolRows(MatrixView<const float> rows, float factor, std::span<float> sum) {
  WALNUT_DISPATCH(PoolRows)(rows, factor, sum);
}

int64_t FindAbove(std::span<const float> values, int64_t begin, float threshold) {
  return WALNUT_DISPATCH(FindAbove)(values, begin, threshold);
}

void Normalize(const LayerNorm& norm, MatrixView<const float> x, MatrixView<float> y) {
  if (!x.empty()) WALNUT_DISPATCH(Normalize)(norm, x, y);
}

void NormalizeBackward(const LayerNorm& norm, MatrixView<const float> x, MatrixView<const float> y_gradient,
                       const LayerNormGradients& gradients) {
  if (!x.empty()) WALNUT_DISPATCH(NormalizeBackward)(norm, x, y_gradient, gradients);
}

void ExponentiateColumns(MatrixView<float> scores, std::span<const float> bias, const RunningSoftmax& running) {
  WALNUT_DISPATCH(ExponentiateColumns)(scores, bias, running);
}

}  // namespace walnut::kernels
#endif
