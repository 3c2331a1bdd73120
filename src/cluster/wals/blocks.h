// Divides a rank's rows of one side into blocks that each touch a bounded number of the other side's rows. The ranks
// agree once on which rows each block needs, so an epoch sends nothing but factors.
#pragma once

#include <cstdint>
#include <vector>

#include "cluster/world.h"
#include "core/buffer.h"
#include "core/function_ref.h"
#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::cluster {

template <typename T>
struct FetchedBlock {
  int64_t first_row = 0;
  kernels::SparseView rows;  // Its columns index the rows of `fetched`.
  MatrixView<const T> fetched;
};

class Blocks {
 public:
  // The columns of `rows` index the other side, which `owners` divides among the ranks. A block touches at most
  // `most_fetched` rows of that side, unless the block is a single row. Borrows the world, and every array of `rows`
  // but the columns.
  Blocks(const World& world, const kernels::SparseView& rows, const Bounds& owners, int64_t most_fetched);

  // Fetches the factors that each of this rank's blocks needs, calls `solve` on the block, and returns the sum of the
  // results. `own` holds this rank's rows of the other side, as floats or halves. Collective.
  template <typename T>
  double Sum(MatrixView<const T> own, FunctionRef<double(const FetchedBlock<T>&)> solve) const;

 private:
  // One exchange of factors, for the block of rows [begin, end). A rank that has run out of blocks still serves the
  // others.
  struct Round {
    int64_t begin = 0;
    int64_t end = 0;
    Bounds fetched;           // Divides the fetched rows by the rank that sends them.
    Received<int32_t> asked;  // The rows of `own` that each rank asks for.
  };

  const World& world_;
  Buffer<int32_t> columns_;
  kernels::SparseView rows_;
  std::vector<Round> rounds_;
};

}  // namespace walnut::cluster
