// Writes that replace a file in one step: a reader, or a crash, sees the old contents or the new and never a part.
#pragma once

#include <filesystem>
#include <iosfwd>
#include <string_view>

#include "core/function_ref.h"
#include "io/descriptor.h"

namespace walnut::io {

// Writes under a temporary name beside `path`, which Commit syncs and renames. Without a Commit, the temporary file is
// removed. A file that is replaced hands on its permissions, and a symbolic link stays while its target is replaced.
// What cannot be replaced (/dev/stdout, a device, a pipe) is written to directly. Failures throw Io.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  // Unbuffered, so give it large pieces.
  void Write(std::string_view bytes);
  void Commit();

 private:
  void OpenTemporary();

  std::filesystem::path path_;       // As the user gave it.
  std::filesystem::path target_;     // With links followed.
  std::filesystem::path temporary_;  // Empty if the target is written directly, and after Commit.
  Descriptor descriptor_;
};

// An AtomicFile behind a buffered stream, committed if `write` returns.
void WriteAtomically(const std::filesystem::path& path, FunctionRef<void(std::ostream&)> write);

// Throws what opening an AtomicFile would, and leaves nothing behind. For calling before long work.
void RequireWritable(const std::filesystem::path& path);

}  // namespace walnut::io
