// A table's lock. It is a shared mutex that does not starve writers, with a cheaper way in for very short reads.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace walnut::tables {

// Use it through std::unique_lock and std::shared_lock, or through a Glance.
class TableMutex {
 public:
  void lock() {
    const std::lock_guard gate(gate_);
    mutex_.lock();
    glances_.fetch_or(kWriting);
    while (glances_.load() != kWriting) std::this_thread::yield();
  }

  void unlock() {
    glances_.fetch_and(~kWriting);
    mutex_.unlock();
  }

  void lock_shared() {
    const std::lock_guard gate(gate_);
    mutex_.lock_shared();
  }

  void unlock_shared() { mutex_.unlock_shared(); }

  // A shared lock for a read of a few nanoseconds, for whose end a writer spins. It costs two atomic additions.
  class Glance {
   public:
    explicit Glance(TableMutex& mutex) : mutex_(mutex) {
      if ((mutex_.glances_.fetch_add(1) & kWriting) != 0) [[unlikely]] {
        mutex_.GlanceAfterWriter();
      }
    }
    Glance(const Glance&) = delete;
    Glance& operator=(const Glance&) = delete;
    ~Glance() { mutex_.glances_.fetch_sub(1); }

   private:
    TableMutex& mutex_;
  };

 private:
  static constexpr uint32_t kWriting = uint32_t{1} << 31;

  // Takes back a glance that met a writer, and queues like any other reader to begin it again.
  [[gnu::noinline]] void GlanceAfterWriter() {
    glances_.fetch_sub(1);
    const std::shared_lock lock(*this);
    glances_.fetch_add(1);
  }

  std::atomic<uint32_t> glances_ = 0;  // How many are under way, plus kWriting while a writer holds `mutex_`.
  std::shared_mutex mutex_;
  std::mutex gate_;  // A waiting writer holds it, so that a stream of readers cannot starve that writer.
};

}  // namespace walnut::tables
