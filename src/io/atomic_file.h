// Writes that replace a file in one step: a reader, or a crash, sees the old contents or the new and never a part.
#pragma once

#include <filesystem>
#include <iosfwd>
#include <string_view>

#include "core/function_ref.h"
#include "io/descriptor.h"

namespace walnut::io {

// Writes under a temporary name beside `path`. Commit syncs that file and renames it; without a Commit it is removed.
// The new file keeps the permissions of the one it replaces. If `path` is a symbolic link, the link's target is
// replaced. A path that cannot be replaced (/dev/stdout, a device, a pipe) is written directly. Failures throw Io.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  // Gives the new file the permissions of `other`, for contents that come from there.
  void CopyPermissionsOf(const std::filesystem::path& other);

  // Write is unbuffered, so give it large pieces.
  void Write(std::string_view bytes);

  // Waits while another writer holds a FileLock on the target. If the rename is refused, as it is for a file that is a
  // mount point, the finished file stays in the folder and the error names it.
  void Commit();

  // Commits a file that is cheap to write again, so a failure leaves nothing. Returns the file, open to read and write.
  Descriptor CommitOrDiscard();

 private:
  void OpenTemporary();
  int Rename();
  std::filesystem::path KeepTemporary();

  std::filesystem::path path_;       // The path as the user gave it.
  std::filesystem::path target_;     // The path after following links.
  std::filesystem::path temporary_;  // Empty if the target is written directly, and after Commit.
  Descriptor descriptor_;
};

// Gives `write` a buffered stream into an AtomicFile, and commits the file unless `write` throws.
void WriteAtomically(const std::filesystem::path& path, FunctionRef<void(std::ostream&)> write);

// Makes a rename last. Some file systems cannot, and by now the new file is in place, so a failure is not reported.
void SyncFolder(const std::filesystem::path& folder);

// Throws the error that opening an AtomicFile would, and leaves no file behind. Call it before starting long work.
void RequireWritable(const std::filesystem::path& path);

}  // namespace walnut::io
