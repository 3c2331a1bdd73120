#include "tables/table_mutex.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <thread>
#include <utility>

namespace walnut::tables {
namespace {

// Closing takes a few microseconds. This many ordinary locks take longer, so a table that changes often loses little.
constexpr uint32_t kGlancesToOpen = 256;

bool Membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

// False on Linux before 4.14, or in a sandbox that forbids the call. The first call may take some milliseconds.
bool CanFenceAllThreads() {
  static const bool can = Membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  return can;
}

}  // namespace

std::shared_lock<TableMutex> TableMutex::LockAfterGlance() {
  const uint32_t glances = glances_.load(std::memory_order_relaxed);
  const bool may_open = glances >= kGlancesToOpen && CanFenceAllThreads();
  if (may_open && own_marker_ == nullptr) TakeMarker();
  std::shared_lock lock(*this);
  if (may_open) {
    is_open_.store(true, std::memory_order_release);
  } else if (glances < kGlancesToOpen) {
    glances_.store(glances + 1, std::memory_order_relaxed);
  }
  return lock;
}

// After the fence, each glance has either seen that the mutex is closed, or has a note that this thread can see.
void TableMutex::Close() {
  is_open_.store(false);
  if (!Membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) {
    const int error = errno;
    is_open_.store(true);
    mutex_.unlock();
    throw std::system_error(error, std::generic_category(), "could not lock a table, because membarrier failed");
  }
  for (const Marker* marker = markers_.load(); marker != nullptr; marker = marker->next) {
    while (marker->mutex.load(std::memory_order_acquire) == this) std::this_thread::yield();
  }
}

void TableMutex::TakeMarker() {
  struct Lease {
    Lease() {
      for (Marker* marker = markers_.load(); marker != nullptr && own_marker_ == nullptr; marker = marker->next) {
        if (!marker->is_taken.exchange(true)) own_marker_ = marker;
      }
      if (own_marker_ != nullptr) return;
      own_marker_ = new Marker{.next = markers_.load()};
      while (!markers_.compare_exchange_weak(own_marker_->next, own_marker_)) {
      }
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { std::exchange(own_marker_, nullptr)->is_taken = false; }
  };
  thread_local const Lease lease;
}

}  // namespace walnut::tables
