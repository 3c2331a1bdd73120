// What the fuzzers share. Each defines the entry point, which libFuzzer or replay.cc calls.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <string>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace walnut::fuzz {

// Makes a finding of the current input unless the condition holds.
inline void Require(bool condition, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (condition) return;
  std::fprintf(stderr, "%s:%d: a requirement failed\n", file, line);
  std::abort();
}

// A file in memory with these contents. Every call rewrites the same one.
inline std::filesystem::path FileOf(std::span<const uint8_t> bytes) {
  static const int descriptor = memfd_create("fuzz", MFD_CLOEXEC);
  Require(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return "/proc/self/fd/" + std::to_string(descriptor);
}

}  // namespace walnut::fuzz
