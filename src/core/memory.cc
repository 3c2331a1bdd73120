#include "core/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <new>

#include "core/arithmetic.h"
#include "core/errors.h"
#include "core/process_limits.h"

namespace walnut {
namespace {

#ifndef NDEBUG
constexpr size_t kMappedBytes = size_t{1} << 30;  // A sanitizer guards only what comes from the heap.
#else
constexpr size_t kMappedBytes = size_t{4} << 20;
#endif

// Starts on the boundary of a huge page, so that only the end of the block is left to small ones.
void* MapPages(size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  RequireMemory(static_cast<double>(bytes), "an array");
  const size_t used = RoundUp(bytes, sysconf(_SC_PAGE_SIZE));
  void* mapped = mmap(nullptr, used + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const size_t skipped = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  char* memory = static_cast<char*>(mapped) + skipped;
  if (skipped > 0) munmap(mapped, skipped);
  munmap(memory + used, kHugePage - skipped);
  madvise(memory, bytes, MADV_HUGEPAGE);  // Fewer page faults on the first pass, and fewer TLB misses after it.
  return memory;
}

}  // namespace

void* AllocateAligned(size_t bytes) {
  void* memory =
      bytes >= kMappedBytes ? MapPages(bytes) : ::operator new(bytes, std::align_val_t{kAlignment}, std::nothrow);
  if (memory == nullptr) {
    throw ResourceExhausted("out of memory: could not get {} more", FormatBytes(static_cast<double>(bytes)));
  }
  return memory;
}

void FreeAligned(void* memory, size_t bytes) noexcept {
  if (bytes >= kMappedBytes) {
    munmap(memory, bytes);
  } else {
    ::operator delete(memory, std::align_val_t{kAlignment});
  }
}

void RequireMemory(double bytes, std::string_view what) {
  static const double limit = MemoryLimit();
  if (bytes > limit) {
    throw ResourceExhausted("{} would need about {} of memory, and this process may use {}", what, FormatBytes(bytes),
                            FormatBytes(limit));
  }
}

std::string FormatBytes(double bytes) {
  if (bytes < 1000) return fmt::format("{:.0f} bytes", bytes);
  for (const char* unit : {"kB", "MB", "GB"}) {
    bytes /= 1000;
    if (bytes < 1000) return fmt::format("{:.1f} {}", bytes, unit);
  }
  return fmt::format("{:.1f} TB", bytes / 1000);
}

}  // namespace walnut
