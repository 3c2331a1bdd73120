#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "core/parallel.h"
#include "core/threads.h"
#include "walnut/runtime.h"

namespace walnut::serve {

// A pool of threads that starts tasks in the order they were posted. Unlike those of ParallelFor, these tasks may
// block. They must not throw. The destructor runs the remaining tasks.
class Workers {
 public:
  // Throws ResourceExhausted if the system refuses a thread. The constructor delegates, so that the destructor then
  // ends the threads that have started.
  explicit Workers(int count) : Workers() {
    threads_.reserve(count);
    for (int i = 0; i < count; ++i) threads_.push_back(StartThread([this, threads = ThreadCount()] { Work(threads); }));
  }

  ~Workers() {
    {
      const std::lock_guard lock(mutex_);
      is_ending_ = true;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void Post(std::function<void()> task) {
    {
      const std::lock_guard lock(mutex_);
      tasks_.push_back(std::move(task));
    }
    changed_.notify_one();
  }

 private:
  Workers() = default;

  void Work(int threads) {
    const RunScope scope({.threads = threads});
    while (const std::function<void()> task = Next()) task();
  }

  std::function<void()> Next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return is_ending_ || !tasks_.empty(); });
    if (tasks_.empty()) return nullptr;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  bool is_ending_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace walnut::serve
