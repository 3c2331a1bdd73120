#include "als/row_blocks.h"

#include <vector>

#include "core/parallel.h"
#include "core/progress.h"

namespace walnut::als {
namespace {

constexpr int64_t kMaxRows = 192;
constexpr int64_t kEnoughEntries = 1 << 15;

}  // namespace

double SumOverRowBlocks(const kernels::SparseView& matrix, FunctionRef<double(int64_t, int64_t)> body) {
  std::vector<int64_t> bounds = {0};
  for (int64_t end = 1; end <= matrix.rows(); ++end) {
    const kernels::SparseView block = matrix.Rows(bounds.back(), end);
    if (end == matrix.rows() || block.rows() == kMaxRows || block.entries() >= kEnoughEntries) bounds.push_back(end);
  }
  return ParallelSum(std::ssize(bounds) - 1, 1, [&](int64_t block, int64_t) {
    CheckCancelled();
    return body(bounds[block], bounds[block + 1]);
  });
}

}  // namespace walnut::als
