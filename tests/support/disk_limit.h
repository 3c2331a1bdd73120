#pragma once

#include <sys/resource.h>

#include <csignal>

namespace walnut::test {

// While it lives, a write past `bytes` fails part-way, as on a full disk.
class DiskLimit {
 public:
  explicit DiskLimit(rlim_t bytes) {
    getrlimit(RLIMIT_FSIZE, &earlier_);
    const rlimit limit = {bytes, earlier_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~DiskLimit() {
    setrlimit(RLIMIT_FSIZE, &earlier_);
    std::signal(SIGXFSZ, earlier_handler_);
  }

 private:
  rlimit earlier_ = {};
  void (*earlier_handler_)(int) = std::signal(SIGXFSZ, SIG_IGN);
};

}  // namespace walnut::test
