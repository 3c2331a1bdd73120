#pragma once

#include <atomic>
#include <memory>

namespace walnut {

// A value that is made on first use, by any thread. A copy starts empty, since its owner is about to change.
//
// Threads that race each make the value and one wins. Waiting instead could deadlock when `make` runs in parallel, or
// after a fork.
template <typename T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) {}
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  template <typename Make>
  const T& Get(const Make& make) const {
    const T* known = value_.load();
    if (known != nullptr) return *known;
    auto made = std::make_unique<const T>(make());
    return value_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace walnut
