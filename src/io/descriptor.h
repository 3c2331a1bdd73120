// Helpers for POSIX file calls.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

namespace walnut::io {

// Owns a file descriptor, or holds -1.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  int get() const { return number_; }
  bool is_open() const { return number_ >= 0; }

  // Whether `path` still leads to this file, which may have been renamed, replaced or removed since it was opened.
  bool IsAt(const std::filesystem::path& path) const {
    struct stat own = {};
    struct stat named = {};
    return fstat(number_, &own) == 0 && stat(path.c_str(), &named) == 0 && own.st_dev == named.st_dev &&
           own.st_ino == named.st_ino;
  }

 private:
  int number_;
};

// Returns the text for an errno value, such as "No space left on device".
inline std::string SystemMessage(int error = errno) { return std::generic_category().message(error); }

}  // namespace walnut::io
