#include "kernels/sparse_product.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse_product.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

// The same for a strip of kVectors vectors, whose sums stay in registers. The last may be partial.
template <int kVectors>
void SparseProductStrip(const SparseView& rows, MatrixView<const float> dense, MatrixView<float> out) {
  constexpr hn::ScalableTag<float> d;
  constexpr int64_t kEntriesAhead = 12;
  constexpr int64_t kLast = (kVectors - 1) * kLanesOf<float>;
  const int64_t rest = dense.cols() - kLast;
  const int64_t last_entry = rows.offsets.back() - 1;
  for (int64_t i = 0; i < rows.rows(); ++i) {
    hn::Vec<decltype(d)> sums[kVectors];
    WALNUT_UNROLL for (auto& sum : sums) sum = hn::Zero(d);
    for (int64_t e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
      const std::span<const float> ahead = dense.Row(rows.columns[std::min(e + kEntriesAhead, last_entry)]);
      WALNUT_UNROLL for (int64_t j = 0; j <= kLast; j += 16) hwy::Prefetch(&ahead[j]);
      hwy::Prefetch(&ahead.back());
      const float* from = dense.Row(rows.columns[e]).data();
      const auto value = hn::Set(d, rows.values.empty() ? 1.0F : rows.values[e]);
      WALNUT_UNROLL for (int v = 0; v < kVectors - 1; ++v) {
        sums[v] = hn::MulAdd(hn::LoadU(d, from + v * kLanesOf<float>), value, sums[v]);
      }
      sums[kVectors - 1] = hn::MulAdd(LoadFirst(d, from + kLast, rest), value, sums[kVectors - 1]);
    }
    WALNUT_UNROLL for (int v = 0; v < kVectors - 1; ++v) hn::StoreU(sums[v], d, &out(i, v * kLanesOf<float>));
    StoreFirst(sums[kVectors - 1], d, &out(i, kLast), rest);
  }
}

void SparseProduct(const SparseView& rows, MatrixView<const float> dense, MatrixView<float> out) {
  constexpr int kMostVectors = 8;
  constexpr int64_t kStripWidth = kMostVectors * kLanesOf<float>;
  for (int64_t begin = 0; begin < dense.cols(); begin += kStripWidth) {
    const int64_t end = std::min(dense.cols(), begin + kStripWidth);
    WithConstant<kMostVectors>(CeilDiv(end - begin, kLanesOf<float>), [&](auto vectors) HWY_ATTR {
      SparseProductStrip<vectors()>(rows, dense.Cols(begin, end), out.Cols(begin, end));
    });
  }
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(SparseProduct);

void SparseProduct(const SparseView& rows, MatrixView<const float> dense, MatrixView<float> out) {
  WALNUT_DISPATCH(SparseProduct)(rows, dense, out);
}

}  // namespace walnut::kernels
#endif
