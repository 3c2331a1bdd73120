#include "core/parallel.h"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/arithmetic.h"
#include "core/process_limits.h"
#include "core/run_scope.h"
#include "core/thread_pool.h"

namespace walnut {
namespace {

// The threads of the loop whose block this thread is running, or zero outside a parallel loop.
thread_local int threads_of_loop = 0;

class InsideLoop {
 public:
  explicit InsideLoop(int threads) : outer_(std::exchange(threads_of_loop, threads)) {}
  InsideLoop(const InsideLoop&) = delete;
  InsideLoop& operator=(const InsideLoop&) = delete;
  ~InsideLoop() { threads_of_loop = outer_; }

 private:
  int outer_;
};

}  // namespace

int ThreadCount() {
#ifdef WALNUT_SERIAL
  return 1;
#else
  const RunOptions* options = CurrentRunOptions();
  const int given = options != nullptr ? options->threads : 0;
  if (threads_of_loop > 0) return given > 0 ? std::min(given, threads_of_loop) : threads_of_loop;
  // oneTBB counts the cores that the process may run on, but ignores a quota on their time.
  return std::min(given > 0 ? given : std::min(tbb::this_task_arena::max_concurrency(), CoreQuota()), ThreadCeiling());
#endif
}

void ParallelFor(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> body) {
  const int64_t blocks = CeilDiv(count, grain);
  const auto run_block = [&](int64_t block) { body(block * grain, std::min(count, (block + 1) * grain)); };
  const int threads = blocks > 1 ? GrowThreadPool(ThreadCount()) : 1;
  if (threads == 1) {
    for (int64_t block = 0; block < blocks; ++block) run_block(block);
    return;
  }
  const auto run_block_in_loop = [&](int64_t block) {
    const InsideLoop inside(threads);
    run_block(block);
  };
  // Isolated, so that a thread that waits here never starts another block of an enclosing loop, and each loop has
  // its own context, so that a failure elsewhere never makes it return with blocks left out.
  const auto run_all = [&] {
    tbb::this_task_arena::isolate([&] {
      tbb::task_group_context context(tbb::task_group_context::isolated);
      tbb::parallel_for(int64_t{0}, blocks, run_block_in_loop, tbb::simple_partitioner(), context);
    });
  };
  if (threads == tbb::this_task_arena::max_concurrency()) {
    run_all();
  } else {
    ArenaOf(threads).execute(run_all);
  }
}

double ParallelSum(int64_t count, int64_t grain, FunctionRef<double(int64_t, int64_t)> body) {
  std::vector<double> sums(CeilDiv(count, grain));
  ParallelFor(count, grain, [&](int64_t begin, int64_t end) { sums[begin / grain] = body(begin, end); });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace walnut
