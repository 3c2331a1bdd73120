#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "walnut/tensor.h"

namespace walnut::graph {

// The memory of a graph's intermediate tensors. A block is free again as soon as no tensor refers to it, so it serves
// a later node of the same run while it is still in cache, and the next run without a page fault.
class BufferPool {
 public:
  // Uninitialised.
  Tensor Take(DType dtype, Shape shape);

  // Lets go of the blocks that a caller kept from the last run, and of those that have long been idle.
  void BeginRun();

 private:
  struct Block {
    std::shared_ptr<Tensor> memory;
    size_t bytes;
    int64_t last_run;
  };

  std::vector<Block> blocks_;
  int64_t run_ = 0;
};

}  // namespace walnut::graph
