#include "kernels/wals.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/parallel.h"
#include "kernels/symmetric.h"

namespace walnut::kernels {
namespace {

// About how many multiplications are worth a task of their own.
constexpr double kWorkGrain = 1 << 21;

// More floats than this will have left the caches before anyone reads them.
constexpr int64_t kCachedFloats = 1 << 22;

}  // namespace

void PartialLhsAndRhs(const SparseView& rows, MatrixView<const float> factors, float unobserved_weight,
                      MatrixView<float> lhs, MatrixView<float> rhs) {
  if (rhs.empty()) return;
  const int64_t k = factors.cols();
  const bool past_caches = lhs.rows() * lhs.cols() > kCachedFloats;
  const double row_work = (1 + 1.0 * rows.entries() / rows.rows()) * (k + 8) * (k + 8);
  ParallelFor(rows.rows(), static_cast<int64_t>(kWorkGrain / row_work) + 1, [&](int64_t begin, int64_t end) {
    thread_local SymmetricSystem system(0);
    if (system.size() != k) system = SymmetricSystem(k);
    for (int64_t i = begin; i < end; ++i) {
      system.Reset();
      system.AddEntries(rows.Row(i), factors, unobserved_weight, rows.columns.subspan(rows.offsets[i + 1]));
      system.CopyLhs({lhs.Row(i).data(), k, k}, past_caches);
      std::ranges::copy(system.rhs(), rhs.Row(i).begin());
    }
  });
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
