// A thread that is kept between tasks, so that its share of the thread pool is kept too.
#pragma once

#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

#include "core/function_ref.h"
#include "core/parallel.h"
#include "walnut/runtime.h"

namespace walnut::cluster {

class Worker {
 public:
  // Tasks may use as many threads as the caller.
  Worker() : thread_([this, threads = ThreadCount()](const std::stop_token& stop) { Work(threads, stop); }) {}

  // Only one task may run at a time, and the callable must stay alive until it has finished.
  std::future<void> Start(FunctionRef<void()> task) {
    const std::scoped_lock lock(mutex_);
    task_ = std::packaged_task<void()>(task);
    has_task_.notify_one();
    return task_.get_future();
  }

 private:
  void Work(int threads, const std::stop_token& stop) {
    const RunScope scope({.threads = threads});
    std::unique_lock lock(mutex_);
    while (has_task_.wait(lock, stop, [&] { return task_.valid(); })) std::exchange(task_, {})();
  }

  std::mutex mutex_;
  std::condition_variable_any has_task_;
  std::packaged_task<void()> task_;
  std::jthread thread_;  // Declared last, so that it is joined before the other members are destroyed.
};

}  // namespace walnut::cluster
