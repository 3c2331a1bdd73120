#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "walnut/tensor.h"

namespace walnut::graph {

// Recycles the memory of the tensors that a graph or an operator makes. A block is free again as soon as no tensor
// refers to it, so it serves a later node of the same run while it is still in cache, and the next run without a page
// fault. Only one thread at a time may use a pool.
class BufferPool {
 public:
  // Returns an uninitialised tensor, in a free block of the right size if there is one.
  Tensor Take(DType dtype, Shape shape);

  // Starts a run. The pool gives up the blocks that a caller is keeping, and those that have long been idle.
  void BeginRun();

 private:
  struct Allocation {
    std::shared_ptr<Tensor> memory;
    int64_t bytes = 0;
    int64_t last_run = 0;
    bool is_lent = false;  // A caller held it when this run began.
  };

  std::vector<Allocation> blocks_;
  int64_t run_ = 0;
};

}  // namespace walnut::graph
