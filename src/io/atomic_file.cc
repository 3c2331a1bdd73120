#include "io/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <charconv>
#include <cstdio>
#include <optional>
#include <ostream>
#include <streambuf>
#include <vector>

#include "core/errors.h"
#include "io/file_lock.h"
#include "io/permissions.h"

namespace walnut::io {
namespace {

namespace fs = std::filesystem;

Error CannotWrite(const fs::path& path, std::string_view reason = SystemMessage()) {
  return IoError("cannot write {}: {}", path.string(), reason);
}

fs::path FolderOf(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

// N, if the path is /dev/fd/N by any name. /dev/stdout leads there, and from there on to wherever the shell sent the
// output, which must not be replaced.
std::optional<int> OwnDescriptor(const fs::path& path) {
  std::error_code ignored;
  if (!fs::equivalent(FolderOf(path), "/dev/fd", ignored)) return std::nullopt;
  const std::string name = path.filename().string();
  int number = -1;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return number;
}

// Unlike fs::canonical, this also follows a link to a file that does not exist yet.
fs::path FollowLinks(const fs::path& path) {
  constexpr int kMaxLinks = 40;
  fs::path target = path;
  for (int links = 0; links < kMaxLinks; ++links) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(target, not_a_link);
    if (not_a_link || OwnDescriptor(target)) return target;
    target = FolderOf(target) / next;
  }
  throw CannotWrite(path, SystemMessage(ELOOP));
}

bool IsSpecial(const fs::path& target) {
  std::error_code ignored;
  return fs::is_other(target, ignored);
}

class FileBuffer : public std::streambuf {
 public:
  explicit FileBuffer(AtomicFile& file) : file_(file) { setp(buffer_.data(), buffer_.data() + buffer_.size()); }

 private:
  int sync() override {
    file_.Write({pbase(), pptr()});
    setp(pbase(), epptr());
    return 0;
  }

  int_type overflow(int_type next) override {
    sync();
    return next == traits_type::eof() ? traits_type::not_eof(next) : sputc(traits_type::to_char_type(next));
  }

  AtomicFile& file_;
  std::vector<char> buffer_ = std::vector<char>(size_t{1} << 18);
};

}  // namespace

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)), target_(FollowLinks(path_)) {
  if (path_.empty()) throw IoError("cannot write a file whose name is empty");
  if (const std::optional<int> number = OwnDescriptor(target_)) {
    descriptor_ = Descriptor(fcntl(*number, F_DUPFD_CLOEXEC, 0));
  } else if (IsSpecial(target_)) {
    descriptor_ = Descriptor(open(target_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    OpenTemporary();
  }
  if (!descriptor_.is_open()) throw CannotWrite(path_);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::OpenTemporary() {
  struct stat earlier = {};
  const bool replaces = stat(target_.c_str(), &earlier) == 0;
  if (!replaces && errno != ENOENT) throw CannotWrite(path_);
  if (S_ISDIR(earlier.st_mode)) throw CannotWrite(path_, "it is a folder; name a file");
  if (replaces && access(target_.c_str(), W_OK) != 0) throw CannotWrite(path_);

  static std::atomic<uint64_t> serial = 0;
  const mode_t mode = replaces ? 0600 : 0666;  // Nobody else may open it before it has its permissions.
  const fs::path folder = FolderOf(target_);
  while (!descriptor_.is_open()) {
    temporary_ = folder / fmt::format(".walnut-{}-{}.tmp", getpid(), serial++);
    const int number = open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (number < 0 && errno == ENOENT) {
      throw CannotWrite(path_, fmt::format("the folder {} does not exist; make it first", folder.string()));
    }
    if (number < 0 && errno != EEXIST) throw CannotWrite(path_);
    descriptor_ = Descriptor(number);
  }
  if (replaces) CopyPermissionsOf(target_);
}

void AtomicFile::CopyPermissionsOf(const fs::path& other) { CopyPermissions(other, descriptor_); }

void AtomicFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw CannotWrite(path_);
    bytes.remove_prefix(written);
  }
}

// Returns zero, or the errno of a rename that was refused.
int AtomicFile::Rename() {
  if (temporary_.empty()) return 0;
  if (fsync(descriptor_.get()) != 0) throw CannotWrite(path_);
  const FileLock turn(target_);
  if (rename(temporary_.c_str(), target_.c_str()) != 0) return errno;
  temporary_.clear();
  SyncFolder(FolderOf(target_));
  return 0;
}

// Gives the file a name that nobody takes for litter, if it can, and returns where the file is.
fs::path AtomicFile::KeepTemporary() {
  fs::path kept = std::exchange(temporary_, {});
  for (int number = 1;; ++number) {
    const fs::path name =
        fs::path(target_).replace_extension(fmt::format("new-{}{}", number, target_.extension().string()));
    const bool is_renamed = renameat2(AT_FDCWD, kept.c_str(), AT_FDCWD, name.c_str(), RENAME_NOREPLACE) == 0;
    if (is_renamed) kept = name;
    if (is_renamed || errno != EEXIST) break;
  }
  SyncFolder(FolderOf(target_));
  return kept;
}

void AtomicFile::Commit() {
  const int error = Rename();
  if (error == 0) return;
  if (!descriptor_.IsAt(temporary_)) throw CannotWrite(path_, SystemMessage(error));
  throw IoError("cannot replace {}: {}. The new file is complete, and is kept as {}", path_.string(),
                SystemMessage(error), KeepTemporary().string());
}

Descriptor AtomicFile::CommitOrDiscard() {
  if (const int error = Rename(); error != 0) throw CannotWrite(path_, SystemMessage(error));
  return std::move(descriptor_);
}

void WriteAtomically(const fs::path& path, FunctionRef<void(std::ostream&)> write) {
  AtomicFile file(path);
  FileBuffer buffer(file);
  std::ostream stream(&buffer);
  stream.exceptions(std::ios::badbit);  // Lets the buffer's own error through.
  write(stream);
  stream.flush();
  file.Commit();
}

void SyncFolder(const fs::path& folder) {
  const Descriptor descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (descriptor.is_open()) fsync(descriptor.get());
}

void RequireWritable(const fs::path& path) {
  // Opening a pipe would wait for its reader, and closing it would send that reader away.
  if (!IsSpecial(path)) {
    const AtomicFile trial(path);
  } else if (!OwnDescriptor(FollowLinks(path)) && access(path.c_str(), W_OK) != 0) {
    throw CannotWrite(path);
  }
}

}  // namespace walnut::io
