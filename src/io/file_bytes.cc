#include "io/file_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/errors.h"
#include "core/progress.h"
#include "io/descriptor.h"

namespace walnut::io {
namespace {

Error CannotRead(const std::filesystem::path& path, int error = errno) {
  return (error == ENOENT ? NotFound : IoError)("cannot read {}: {}", path.string(), SystemMessage(error));
}

Descriptor Open(const std::filesystem::path& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) throw CannotRead(path);
  return file;
}

// Zero for what is not a regular file.
size_t SizeOf(const Descriptor& file) {
  struct stat status = {};
  return fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

SharedArray<char> ReadToEnd(const Descriptor& file, const std::filesystem::path& path) {
  constexpr size_t kStep = size_t{16} << 20;
  const size_t expected = SizeOf(file);
  Stage stage("loading", static_cast<int64_t>(expected));
  Buffer<char> bytes(expected + 1);  // With room to spare, the end shows without growing.
  size_t filled = 0;
  while (true) {
    if (filled == bytes.size()) bytes.resize(2 * filled);
    const ssize_t count = read(file.get(), bytes.data() + filled, std::min(kStep, bytes.size() - filled));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw CannotRead(path);
    filled += std::max<ssize_t>(count, 0);
    stage.Advance(std::max<ssize_t>(count, 0));
  }
  bytes.resize(filled);
  return SharedArray<char>(std::move(bytes));
}

}  // namespace

SharedArray<char> MapFile(const std::filesystem::path& path) {
  const Descriptor file = Open(path);
  const size_t size = SizeOf(file);
  void* start = size == 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) return ReadToEnd(file, path);
  return {{static_cast<const char*>(start), size},
          std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); })};
}

void PageOut(std::string_view mapped) {
  const size_t into_page = reinterpret_cast<uintptr_t>(mapped.data()) % static_cast<size_t>(sysconf(_SC_PAGESIZE));
  madvise(const_cast<char*>(mapped.data()) - into_page, mapped.size() + into_page, MADV_PAGEOUT);
}

SharedArray<char> CopyOfFile(const std::filesystem::path& path) { return ReadToEnd(Open(path), path); }

}  // namespace walnut::io
