#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "walnut/tensor.h"

namespace walnut::graph {

// The memory of the tensors that a graph or an operator makes. A block is free again as soon as no tensor refers to it,
// so it serves a later node of the same run while it is still in cache, and the next run without a page fault.
class BufferPool {
 public:
  // Uninitialised.
  Tensor Take(DType dtype, Shape shape);

  // Lets go of the blocks that a caller has kept, and of those that have long been idle.
  void BeginRun();

 private:
  struct Block {
    std::shared_ptr<Tensor> memory;
    int64_t bytes = 0;
    int64_t last_run = 0;
    bool is_lent = false;  // A caller held it when this run began.
  };

  std::vector<Block> blocks_;
  int64_t run_ = 0;
};

}  // namespace walnut::graph
