// Lets the extension load with the C++ runtime of GCC 11, which is that of RHEL 9 and Amazon Linux 2023.
//
// GCC 12 gave std::condition_variable::wait a new symbol version, GLIBCXX_3.4.30. The linker's --wrap sends the
// extension's calls here, where the function does what the runtime's does.
#include <pthread.h>

#include <condition_variable>
#include <mutex>

namespace walnut::python {

void WaitOnCondition(std::condition_variable& condition, std::unique_lock<std::mutex>& lock) __asm__(
    "__wrap__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE");

void WaitOnCondition(std::condition_variable& condition, std::unique_lock<std::mutex>& lock) {
  pthread_cond_wait(condition.native_handle(), lock.mutex()->native_handle());
}

}  // namespace walnut::python
