#include "ops/harness/allocations.h"

#include <algorithm>
#include <cstdlib>
#include <new>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || __has_feature(address_sanitizer) || \
    __has_feature(thread_sanitizer)

std::optional<int64_t> walnut::test::CountAllocations(FunctionRef<void()> body) {
  body();
  return std::nullopt;
}

#else

namespace {
thread_local int64_t allocations = 0;
}  // namespace

// The standard library builds its other forms of new on these two, and its delete on free.
void* operator new(size_t bytes, std::align_val_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, static_cast<size_t>(alignment), std::max<size_t>(bytes, 1)) != 0) throw std::bad_alloc();
  return memory;
}

void* operator new(size_t bytes) { return operator new(bytes, std::align_val_t{__STDCPP_DEFAULT_NEW_ALIGNMENT__}); }

std::optional<int64_t> walnut::test::CountAllocations(FunctionRef<void()> body) {
  const int64_t before = allocations;
  body();
  return allocations - before;
}

#endif
