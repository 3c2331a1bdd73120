#include "kernels/wals.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/symmetric.h"

namespace walnut::kernels {

void PartialLhsAndRhs(const SparseRow& row, MatrixView<const float> factors, float unobserved_weight,
                      MatrixView<float> lhs, std::span<float> rhs) {
  thread_local SymmetricSystem system(0);
  if (system.size() != factors.cols()) system = SymmetricSystem(factors.cols());
  system.Reset();
  system.AddEntries(row, factors, unobserved_weight);
  system.CopyLhs(lhs);
  std::ranges::copy(system.rhs(), rhs.begin());
}

void Gramian(MatrixView<const float> factors, MatrixView<float> out) {
  std::array<int32_t, 480> in_order{};
  std::iota(in_order.begin(), in_order.end(), 0);
  SymmetricSystem system(factors.cols());
  for (int64_t begin = 0; begin < factors.rows(); begin += std::ssize(in_order)) {
    const int64_t count = std::min(std::ssize(in_order), factors.rows() - begin);
    system.AddEntries({.columns = std::span(in_order).first(count)}, factors.Rows(begin, begin + count), 0);
  }
  system.CopyLhs(out);
}

}  // namespace walnut::kernels
