#include "io/file_lock.h"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <thread>
#include <vector>

#include "core/progress.h"

namespace walnut::io {
namespace {

thread_local std::vector<const Descriptor*> locked_by_thread;

// The lock covers one byte far past the end, because SMB keeps readers from locked bytes. It is not an flock, which
// would wait for ever under a script's own `flock MODEL walnut update ...`.
bool SetLock(const Descriptor& file, short type) {
  struct flock range = {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = std::numeric_limits<off_t>::max() - 1;
  range.l_len = 1;
  return fcntl(file.get(), F_OFD_SETLK, &range) == 0;
}

}  // namespace

// Polling lets Ctrl-C through on every front end, and follows the name when the holder replaces the file.
FileLock::FileLock(const std::filesystem::path& path, const std::function<void()>& on_wait) {
  constexpr std::chrono::milliseconds kTryEvery(10);
  if (TryLock(path)) return;
  if (on_wait) on_wait();
  const Stage stage("waiting", 0);
  while (!TryLock(path)) {
    std::this_thread::sleep_for(kTryEvery);
    CheckCancelled();
  }
}

FileLock::~FileLock() {
  if (!file_.is_open()) return;
  std::erase(locked_by_thread, &file_);
  SetLock(file_, F_UNLCK);  // Closing would not end the lock while a forked child shares the descriptor.
}

// Returns false if the caller has to try again.
bool FileLock::TryLock(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return true;
  if (std::ranges::any_of(locked_by_thread, [&](const Descriptor* held) { return held->IsAt(path); })) return true;
  Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file.is_open()) return true;
  if (!SetLock(file, F_WRLCK)) return errno != EAGAIN && errno != EACCES;
  if (!file.IsAt(path)) return false;
  locked_by_thread.push_back(&file_);
  file_ = std::move(file);
  return true;
}

}  // namespace walnut::io
