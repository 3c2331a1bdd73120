#pragma once

#include <cstdint>

#include "core/function_ref.h"
#include "kernels/sparse_view.h"

namespace walnut::als {

// Returns the sum of `body(begin, end)` over blocks of rows, computed in parallel. The blocks are cut to hold about
// equal work, because a few popular items may have most of the entries. They do not depend on the number of threads.
double SumOverRowBlocks(const kernels::SparseView& matrix, FunctionRef<double(int64_t, int64_t)> body);

}  // namespace walnut::als
