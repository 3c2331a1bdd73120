#include "kernels/transpose.h"

#include <cstdint>

#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/transpose.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::kernels::HWY_NAMESPACE {
namespace {

// Transposes the whole blocks at the top left of `from`, and returns the part of it that they cover.
MatrixView<const float> TransposeBlocks(MatrixView<const float> from, MatrixView<float> to) {
  const int64_t rows = from.rows() / kLanesOf<float> * kLanesOf<float>;
  const int64_t cols = from.cols() / kBlockLanes<float> * kBlockLanes<float>;
  for (int64_t i = 0; i < rows; i += kLanesOf<float>) {
    for (int64_t j = 0; j < cols; j += kBlockLanes<float>) {
      TransposeBlock(&from(i, j), from.stride(), &to(j, i), to.stride());
    }
  }
  return from.Rows(0, rows).Cols(0, cols);
}

}  // namespace
}  // namespace walnut::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::kernels {

HWY_EXPORT(TransposeBlocks);

template <typename T>
void Transpose(MatrixView<const T> from, std::type_identity_t<MatrixView<T>> to) {
  MatrixView<const T> done;
  if constexpr (std::is_same_v<T, float>) done = WALNUT_DISPATCH(TransposeBlocks)(from, to);
  for (int64_t i = 0; i < from.rows(); ++i) {
    for (int64_t j = i < done.rows() ? done.cols() : 0; j < from.cols(); ++j) to(j, i) = from(i, j);
  }
}

template void Transpose(MatrixView<const float>, MatrixView<float>);
template void Transpose(MatrixView<const double>, MatrixView<double>);
template void Transpose(MatrixView<const int8_t>, MatrixView<int8_t>);
template void Transpose(MatrixView<const int32_t>, MatrixView<int32_t>);
template void Transpose(MatrixView<const int64_t>, MatrixView<int64_t>);

}  // namespace walnut::kernels
#endif
