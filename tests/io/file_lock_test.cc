#include "io/file_lock.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <future>
#include <ostream>

#include "io/atomic_file.h"
#include "support/errors.h"
#include "support/files.h"
#include "walnut/runtime.h"

namespace walnut::io {
namespace {

class FileLockTest : public testing::Test {
 protected:
  // Whether another thread would have to wait for the file. It gives up as a user does, by cancelling.
  bool IsLocked() const {
    const auto tries = [&] {
      const RunScope scope({.progress = [](const Progress&) { return false; }});
      return static_cast<bool>(test::Fails([&] { const FileLock lock(file_); }, ErrorCode::kCancelled));
    };
    return std::async(std::launch::async, tries).get();
  }

  void Append(const std::string& text) const {
    WriteAtomically(file_, [&](std::ostream& out) { out << test::Contents(file_) << text; });
  }

  const test::TempFolder folder_;
  const std::filesystem::path file_ = folder_.Write("file", "");
};

TEST_F(FileLockTest, HoldsUnderAnyNameUntilTheOutermostLockEnds) {
  std::filesystem::create_symlink("file", folder_ / "link");
  {
    const FileLock outer(folder_ / "link");
    {
      const FileLock inner(file_);
    }
    EXPECT_TRUE(IsLocked());
  }
  EXPECT_FALSE(IsLocked());
}

TEST_F(FileLockTest, WritersTakeTurnsThoughEachReplacesTheFile) {
  const auto write = [&] {
    for (int turn = 0; turn < 10; ++turn) {
      const FileLock lock(file_);
      Append("x");
    }
  };
  std::vector<std::future<void>> writers(3);
  for (std::future<void>& writer : writers) writer = std::async(std::launch::async, write);
  for (std::future<void>& writer : writers) writer.get();
  EXPECT_EQ(test::Contents(file_), std::string(30, 'x'));
}

TEST_F(FileLockTest, APipeOrAMissingFileNeedsNone) {
  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  const FileLock pipe(folder_ / "pipe");  // Must not wait for a reader.
  const FileLock missing(folder_ / "missing");
  EXPECT_FALSE(std::filesystem::exists(folder_ / "missing"));
}

}  // namespace
}  // namespace walnut::io
