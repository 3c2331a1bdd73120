// Under a limit on address space any allocation may fail, even the one that would report a failure. The server holds
// some memory back, gives it up when `new` fails, and refuses requests until it has that memory again.
#pragma once

#include <cstddef>
#include <new>

namespace walnut::serve {

// Holds the reserve, and is the process's new-handler. Only one may exist. Without such a limit it does nothing.
class MemoryReserve {
 public:
  static constexpr size_t kBytes = 16 << 20;

  // Throws ResourceExhausted if the reserve does not fit.
  MemoryReserve();
  ~MemoryReserve();
  MemoryReserve(const MemoryReserve&) = delete;
  MemoryReserve& operator=(const MemoryReserve&) = delete;

 private:
  std::new_handler earlier_handler_ = std::get_new_handler();
};

// Takes back what the reserve has given up, or throws ResourceExhausted. Any thread may call it.
void RequireMemoryReserve();

// Lets this thread use the whole reserve, for work that cannot be refused, such as serving the sockets. A catch block
// may too. Other work gets std::bad_alloc once half is gone.
class VitalWork {
 public:
  VitalWork();
  ~VitalWork();
  VitalWork(const VitalWork&) = delete;
  VitalWork& operator=(const VitalWork&) = delete;

 private:
  bool was_vital_;
};

}  // namespace walnut::serve
