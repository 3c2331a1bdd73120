// Lets the writers of one file take turns. Readers take no lock, and never wait.
#pragma once

#include <filesystem>
#include <functional>

#include "io/descriptor.h"

namespace walnut::io {

// Holds the right to replace the file that `path` names. The lock is the kernel's and lies on the file itself, so it
// ends with its process and leaves nothing in the folder. It ends too once the file is replaced.
//
// Threads exclude each other as processes do, but a thread may lock a file again. Nothing is locked if the file is
// missing, is not a regular file, may not be written, or lies on a file system without locks.
class FileLock {
 public:
  // Waits for its turn, after one call of `on_wait`. Throws Cancelled if the user stops the wait.
  explicit FileLock(const std::filesystem::path& path, const std::function<void()>& on_wait = nullptr);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

 private:
  bool TryLock(const std::filesystem::path& path);

  Descriptor file_;  // Closed if this object holds no lock.
};

}  // namespace walnut::io
