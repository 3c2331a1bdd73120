#include "graph/buffer_pool.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/arithmetic.h"
#include "core/memory.h"

namespace walnut::graph {
namespace {

// Long enough for runs that take turns, such as training and validation, to keep their blocks.
constexpr int64_t kIdleRuns = 64;

// Long enough for `result = graph.Run(...)` in a loop to give each block back.
constexpr int64_t kLentRuns = 2;

// Blocks come in few sizes, so that batches of varying length share them. The unused end of a large one is never
// touched, and costs only addresses.
int64_t BlockBytes(int64_t bytes) {
  constexpr int64_t kLargestStep = int64_t{1} << 28;
  if (bytes > kLargestStep) return RoundUp(bytes, kLargestStep);
  return static_cast<int64_t>(std::bit_ceil(std::max<size_t>(bytes, kAlignment)));
}

}  // namespace

Tensor BufferPool::Take(DType dtype, Shape shape) {
  constexpr int64_t kMaxElements = int64_t{1} << 48;  // Past these, it is for Tensor to word the error.
  if (!IsPlain(dtype) || !shape.IsFullyKnown() || shape.ElementCount() > kMaxElements) {
    return Tensor::Uninitialized(dtype, std::move(shape));
  }
  const int64_t bytes = BlockBytes(shape.ElementCount() * static_cast<int64_t>(SizeOf(dtype)));
  auto block = std::ranges::find_if(blocks_, [&](const Allocation& candidate) {
    return candidate.bytes == bytes && !candidate.is_lent && candidate.memory.use_count() == 1;
  });
  if (block == blocks_.end()) {
    block = blocks_.insert(block, {std::make_shared<Tensor>(Tensor::Uninitialized(DType::kInt8, {bytes})), bytes});
  }
  block->last_run = run_;
  return Tensor::Wrap(dtype, std::move(shape), block->memory->data(), block->memory);
}

void BufferPool::BeginRun() {
  ++run_;
  for (Allocation& block : blocks_) {
    block.is_lent = block.memory.use_count() > 1;
    // Another thread may have read a fetched tensor and dropped it. use_count() does not synchronise with that, and
    // giving up a reference does.
    std::shared_ptr<Tensor>(block.memory).reset();
  }
  std::erase_if(blocks_, [&](const Allocation& block) {
    return run_ - block.last_run > (block.is_lent ? kLentRuns : kIdleRuns);
  });
}

}  // namespace walnut::graph
