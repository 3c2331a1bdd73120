#include "graph/buffer_pool.h"

#include <utility>

#include "core/memory.h"

namespace walnut::graph {
namespace {

// Long enough for runs that take turns, such as training and validation, to keep their blocks.
constexpr int64_t kIdleRuns = 64;

}  // namespace

Tensor BufferPool::Take(DType dtype, Shape shape) {
  size_t bytes = 0;
  if (!IsPlain(dtype) || !shape.IsFullyKnown() || __builtin_mul_overflow(shape.ElementCount(), SizeOf(dtype), &bytes)) {
    return Tensor::Uninitialized(dtype, std::move(shape));
  }
  // The tightest fit, but never a loose one: a caller who keeps a scalar must not keep a large block with it.
  Block* best = nullptr;
  for (Block& block : blocks_) {
    const bool fits = bytes <= block.bytes && block.bytes / 2 <= bytes + kAlignment;
    if (fits && block.memory.use_count() == 1 && (best == nullptr || block.bytes < best->bytes)) best = &block;
  }
  if (best == nullptr) {
    best = &blocks_.emplace_back(Block{std::make_shared<Tensor>(Tensor::Uninitialized(dtype, shape)), bytes, run_});
  }
  best->last_run = run_;
  return Tensor::Wrap(dtype, std::move(shape), best->memory->data(), best->memory);
}

void BufferPool::BeginRun() {
  ++run_;
  std::erase_if(blocks_,
                [&](const Block& block) { return block.memory.use_count() > 1 || run_ - block.last_run > kIdleRuns; });
  // Another thread may have read a fetched tensor and dropped it, which use_count() does not synchronise
  // with; giving up a reference does.
  for (const Block& block : blocks_) std::shared_ptr<Tensor>(block.memory).reset();
}

}  // namespace walnut::graph
