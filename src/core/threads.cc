#include "core/threads.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "core/process_limits.h"

namespace walnut {
namespace {

// A thread that only waits at a gate. It has a stack of its own, since glibc would keep one of its stacks mapped.
struct WaitingThread {
  pthread_t handle = {};
  void* stack = nullptr;

  bool Start(std::mutex& gate, size_t stack_bytes) {
    stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) return false;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, stack_bytes);
    const auto pass = [](void* mutex) -> void* {
      const std::lock_guard lock(*static_cast<std::mutex*>(mutex));
      return nullptr;
    };
    const bool is_running = pthread_create(&handle, &attributes, pass, &gate) == 0;
    pthread_attr_destroy(&attributes);
    if (!is_running) munmap(stack, stack_bytes);
    return is_running;
  }
};

}  // namespace

std::thread StartThread(std::function<void()> work) {
  try {
    return std::thread(std::move(work));
  } catch (const std::system_error& error) {
    throw ResourceExhausted(
        "cannot start a thread: {}. Use fewer threads, or raise the limit on memory or on processes",
        error.code().message());
  }
}

int CountStartableThreads(int wanted, size_t stack_bytes) {
  std::vector<WaitingThread> threads(wanted);
  std::mutex gate;
  int started = 0;
  {
    const std::lock_guard closed(gate);
    while (started < wanted && threads[started].Start(gate, stack_bytes)) ++started;
  }
  for (int i = 0; i < started; ++i) {
    pthread_join(threads[i].handle, nullptr);
    munmap(threads[i].stack, stack_bytes);
  }
  return started;
}

int FitThreadsToAddressSpace() {
  // These give an eighth of the space to stacks of 8 MiB, and a sixteenth to malloc's arenas.
  constexpr double kSpacePerThread = 64 << 20;
  constexpr double kSpacePerArena = 1 << 30;
  const double space = AddressSpaceLimit();
  if (std::isinf(space)) return INT_MAX;
  const auto how_many = [&](double each) { return static_cast<int>(std::clamp<double>(space / each, 1, INT_MAX)); };
#ifdef M_ARENA_MAX
  if (std::getenv("MALLOC_ARENA_MAX") == nullptr) mallopt(M_ARENA_MAX, how_many(kSpacePerArena));
#endif
  return how_many(kSpacePerThread);
}

}  // namespace walnut
