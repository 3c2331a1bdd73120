#pragma once

#include <type_traits>

#include "walnut/view.h"

namespace walnut::kernels {

// Writes the transpose of `from` [m, n] to `to` [n, m], which must not overlap it. Any stride and alignment will do. It
// runs on the calling thread, and is fastest on a strip whose `to` has a few rows. T is a tensor's type of number.
template <typename T>
void Transpose(MatrixView<const T> from, std::type_identity_t<MatrixView<T>> to);

}  // namespace walnut::kernels
