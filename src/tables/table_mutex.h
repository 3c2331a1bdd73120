// A table's lock. It is a shared mutex that does not starve writers, with a cheaper way in for very short reads.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <shared_mutex>

namespace walnut::tables {

// Use it through std::unique_lock and std::shared_lock, or through a Glance.
//
// An atomic instruction takes longer than a lookup, and keeps the CPU from overlapping one lookup with the next. So a
// mutex that has had many glances and no writer opens: a glance then only notes the mutex in its own thread's Marker.
// The next writer closes the mutex, has the kernel make all notes visible, and waits for those that name this mutex.
class TableMutex {
  // Where a thread notes the mutex that it is glancing through. It has a cache line to itself. A marker is never freed,
  // but passes to another thread when its own ends.
  struct alignas(64) Marker {
    std::atomic<const TableMutex*> mutex = nullptr;
    std::atomic<bool> is_taken = true;
    Marker* next = nullptr;
  };

 public:
  void lock() {
    const std::lock_guard gate(gate_);
    mutex_.lock();
    glances_.store(0, std::memory_order_relaxed);
    if (is_open_.load(std::memory_order_relaxed)) Close();
  }

  void unlock() { mutex_.unlock(); }

  void lock_shared() {
    const std::lock_guard gate(gate_);
    mutex_.lock_shared();
  }

  void unlock_shared() { mutex_.unlock_shared(); }

  // Takes an ordinary shared lock in place of a Glance that failed, and opens the mutex once enough have.
  [[nodiscard]] std::shared_lock<TableMutex> LockAfterGlance();

  // Tries to take a shared lock for a read of a few nanoseconds, for whose end a writer spins. It fails unless the
  // mutex is open. A thread may have one Glance at a time.
  class Glance {
   public:
    explicit Glance(const TableMutex& mutex) : marker_(own_marker_) {
      if (marker_ == nullptr) return;
      marker_->mutex.store(&mutex, std::memory_order_release);
      std::atomic_signal_fence(std::memory_order_seq_cst);  // Close supplies the CPU's fence.
      is_held_ = mutex.is_open_.load(std::memory_order_acquire);
    }
    Glance(const Glance&) = delete;
    Glance& operator=(const Glance&) = delete;
    ~Glance() {
      if (marker_ != nullptr) marker_->mutex.store(nullptr, std::memory_order_release);
    }

    bool is_held() const { return is_held_; }

   private:
    Marker* marker_;
    bool is_held_ = false;
  };

 private:
  // Requires the exclusive lock, and gives it up if it throws.
  void Close();

  // Gives the calling thread a marker, unless it is ending.
  static void TakeMarker();

  static constinit inline std::atomic<Marker*> markers_ = nullptr;  // A list of all threads' markers.
  static constinit inline thread_local Marker* own_marker_ = nullptr;

  std::atomic<bool> is_open_ = false;
  std::atomic<uint32_t> glances_ = 0;  // About how many have come since the last writer.
  std::shared_mutex mutex_;
  std::mutex gate_;  // A waiting writer holds it, so that a stream of readers cannot starve that writer.
};

}  // namespace walnut::tables
