// A rank's rows of one side, in blocks that each touch a bounded number of the other side's rows. Which rows every rank
// needs for every block is settled once, so an epoch sends nothing but factors.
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
  kernels::SparseView rows;  // Its columns are rows of `fetched`.
  MatrixView<const T> fetched;
};

class Blocks {
 public:
  // The columns of `rows` are rows of the other side, which `owners` divides. A block touches at most `most_fetched` of
  // them, unless it is a single row. Borrows the world, and all of `rows` but the columns.
  Blocks(const World& world, const kernels::SparseView& rows, const Bounds& owners, int64_t most_fetched);

  // The sum of `solve` over this rank's blocks. `own` is this rank's rows of the other side, as floats or halves.
  template <typename T>
  double Sum(MatrixView<const T> own, FunctionRef<double(const FetchedBlock<T>&)> solve) const;

 private:
  // One exchange, and the block that it is for. A rank that has run out of blocks still serves the others.
  struct Round {
    int64_t begin = 0;
    int64_t end = 0;
    Bounds fetched;           // From each rank.
    Received<int32_t> asked;  // By each rank, as rows of `own`.
  };

  const World& world_;
  Buffer<int32_t> columns_;
  kernels::SparseView rows_;
  std::vector<Round> rounds_;
};

}  // namespace walnut::cluster
