#include "core/thread_pool.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <thread>

#include "core/threads.h"

namespace walnut {
namespace {

// A share of the thread pool with a fixed number of threads.
class Team {
 public:
  explicit Team(int threads) : arena_(threads) {
    if (threads > tbb::info::default_concurrency()) {
      pool_limit_.emplace(tbb::global_control::max_allowed_parallelism, threads);
    } else if (ThreadCeiling() < tbb::info::default_concurrency()) {
      // Several teams together would otherwise take a thread for each core.
      pool_limit_.emplace(tbb::global_control::max_allowed_parallelism, ThreadCeiling());
    }
  }

  tbb::task_arena& arena() { return arena_; }

 private:
  std::optional<tbb::global_control> pool_limit_;
  tbb::task_arena arena_;
};

// This file takes no lock, since a forked child could find it held.
std::atomic<int>& Ceiling() {
  static std::atomic<int> ceiling = FitThreadsToAddressSpace();
  return ceiling;
}

// Makes oneTBB start its threads now, before the work takes the memory that they need. Some may be busy elsewhere, or
// lost in a fork, so the wait is short.
void GatherThreads(int threads) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  std::atomic<int> arrived = 0;
  const auto wait_for_all = [&](int) {
    ++arrived;
    while (arrived < threads && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  };
  const auto gather = [&] {
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(0, threads, wait_for_all, tbb::simple_partitioner()); });
  };
  if (threads == tbb::this_task_arena::max_concurrency()) {
    gather();
  } else {
    ArenaOf(threads).execute(gather);
  }
}

}  // namespace

int ThreadCeiling() { return Ceiling().load(std::memory_order_relaxed); }

int GrowThreadPool(int wanted) {
  // The spare threads' room is left for oneTBB's own allocations, and for threads that are not oneTBB's.
  constexpr int kSpareThreads = 3;
  static std::atomic<int> running = 1;
  const int before = running.load(std::memory_order_relaxed);
  if (wanted <= before) return wanted;

  const size_t stack_bytes = tbb::global_control::active_value(tbb::global_control::thread_stack_size);
  const int startable = CountStartableThreads(wanted - before + kSpareThreads, stack_bytes);
  const int granted = before + std::max(0, startable - kSpareThreads);
  if (granted < wanted) Ceiling() = granted;
  if (granted > before) {
    GatherThreads(granted);
    running = granted;
  }
  return granted;
}

// Kept between calls, because an arena takes longer to make than a small loop takes to run.
tbb::task_arena& ArenaOf(int threads) {
  thread_local std::unique_ptr<Team> team;
  if (!team || team->arena().max_concurrency() != threads) team = std::make_unique<Team>(threads);
  return team->arena();
}

}  // namespace walnut
