#include "core/parallel.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

#include "core/arithmetic.h"
#include "core/run_scope.h"

namespace walnut {
namespace {

// A share of the thread pool with a fixed number of threads.
class Team {
 public:
  explicit Team(int threads) : arena_(threads) {
    if (threads > tbb::info::default_concurrency()) {
      raised_limit_.emplace(tbb::global_control::max_allowed_parallelism, threads);
    }
  }

  tbb::task_arena& arena() { return arena_; }

 private:
  std::optional<tbb::global_control> raised_limit_;
  tbb::task_arena arena_;
};

// Kept between calls, because an arena takes longer to make than a small loop takes to run.
tbb::task_arena& ArenaOf(int threads) {
  thread_local std::unique_ptr<Team> team;
  if (!team || team->arena().max_concurrency() != threads) team = std::make_unique<Team>(threads);
  return team->arena();
}

}  // namespace

int ThreadCount() {
#ifdef WALNUT_SERIAL
  return 1;
#else
  const RunOptions* options = CurrentRunOptions();
  return options != nullptr && options->threads > 0 ? options->threads : tbb::this_task_arena::max_concurrency();
#endif
}

void ParallelFor(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> body) {
  const int64_t blocks = CeilDiv(count, grain);
  const auto run_block = [&](int64_t block) { body(block * grain, std::min(count, (block + 1) * grain)); };
  const int threads = blocks > 1 ? ThreadCount() : 1;
  if (threads == 1) {
    for (int64_t block = 0; block < blocks; ++block) run_block(block);
    return;
  }
  // Isolated, so that a thread that waits here never starts another block of an enclosing loop, and each loop has
  // its own context, so that a failure elsewhere never makes it return with blocks left out.
  const auto run_all = [&] {
    tbb::this_task_arena::isolate([&] {
      tbb::task_group_context context(tbb::task_group_context::isolated);
      tbb::parallel_for(int64_t{0}, blocks, run_block, tbb::simple_partitioner(), context);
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
