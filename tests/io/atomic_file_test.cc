#include "io/atomic_file.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <grp.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <ostream>
#include <string>

#include "io/file_bytes.h"
#include "support/disk_limit.h"
#include "support/errors.h"
#include "support/files.h"

namespace walnut::io {
namespace {

namespace fs = std::filesystem;
using test::Contents;
using test::Fails;

class AtomicFileTest : public testing::Test {
 protected:
  static void Write(const fs::path& path, const std::string& text) {
    WriteAtomically(path, [&](std::ostream& out) { out << text; });
  }

  int64_t FileCount() const { return std::distance(fs::directory_iterator(folder_.path()), {}); }

  test::TempFolder folder_;
  fs::path file_ = folder_.Write("file", "old");
};

TEST_F(AtomicFileTest, ReadersSeeTheOldContentsUntilTheCommit) {
  const SharedArray<char> mapped = MapFile(file_);
  AtomicFile file(file_);
  file.Write("the ");
  file.Write("new");
  EXPECT_EQ(Contents(file_), "old");
  file.Commit();
  EXPECT_EQ(Contents(file_), "the new");
  EXPECT_EQ(std::string_view(mapped.data(), mapped.size()), "old");
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(AtomicFileTest, AStreamLongerThanItsBufferArrivesWhole) {
  std::string text;
  for (int i = 0; i < 100'000; ++i) text += std::to_string(i);
  Write(file_, text);
  EXPECT_TRUE(Contents(file_) == text);
}

TEST_F(AtomicFileTest, AWriterThatThrowsLeavesTheOldFile) {
  const auto give_up = [](std::ostream& out) {
    out << "half" << std::flush;
    throw Error(ErrorCode::kCancelled, "stopped");
  };
  EXPECT_TRUE(Fails([&] { WriteAtomically(file_, give_up); }, ErrorCode::kCancelled));
  EXPECT_EQ(Contents(file_), "old");
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(AtomicFileTest, AFullDiskLeavesTheOldFile) {
  for (const size_t size : {2'000, 2'000'000}) {  // Found on the last flush, and in mid-stream.
    const auto write = [&] {
      const test::DiskLimit limit(1000);
      Write(file_, std::string(size, 'x'));
    };
    EXPECT_TRUE(Fails(write, ErrorCode::kIo, {"cannot write", file_.string()}));
    EXPECT_EQ(Contents(file_), "old");
    EXPECT_EQ(FileCount(), 1);
  }
}

TEST_F(AtomicFileTest, KeepsPermissionsAndLinks) {
  const fs::perms permissions = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  fs::permissions(file_, permissions);
  fs::create_symlink("file", folder_ / "link");
  Write(folder_ / "link", "new");
  EXPECT_TRUE(fs::is_symlink(folder_ / "link"));
  EXPECT_EQ(Contents(file_), "new");
  EXPECT_EQ(fs::status(file_).permissions(), permissions);

  fs::create_symlink("later", folder_ / "dangling");
  Write(folder_ / "dangling", "made");
  EXPECT_EQ(Contents(folder_ / "later"), "made");
}

TEST_F(AtomicFileTest, KeepsTheAccessControlListAndInheritsNoOther) {
  // Linux's form of user::rw- user:1234:r-- group::--- mask::r-- other::---
  constexpr std::array<uint32_t, 11> kList = {2, 0x6'0001, ~0U, 0x4'0002, 1234, 0x04, ~0U, 0x4'0010, ~0U, 0x20, ~0U};
  constexpr const char* kName = "system.posix_acl_access";
  const fs::path plain = folder_.Write("plain", "old");
  if (setxattr(file_.c_str(), kName, kList.data(), sizeof(kList), 0) != 0) GTEST_SKIP() << SystemMessage();
  Write(file_, "new");
  std::array<uint32_t, kList.size()> list = {};
  getxattr(file_.c_str(), kName, list.data(), sizeof(list));
  EXPECT_EQ(list, kList);

  ASSERT_EQ(setxattr(folder_.path().c_str(), "system.posix_acl_default", kList.data(), sizeof(kList), 0), 0);
  Write(plain, "new");
  EXPECT_EQ(getxattr(plain.c_str(), kName, nullptr, 0), -1);
}

TEST_F(AtomicFileTest, KeepsTheGroupWhenAnotherMemberWrites) {
  constexpr gid_t kTeam = 4321;
  if (geteuid() != 0 || chown(file_.c_str(), 1234, kTeam) != 0) GTEST_SKIP() << "only root can act as two users";
  fs::permissions(folder_.path(), fs::perms::all);
  fs::permissions(file_, fs::perms::owner_all | fs::perms::group_all);
  const auto write_as_member = [&] {
    if (chdir(folder_.path().c_str()) != 0 || setgroups(1, &kTeam) != 0 || setgid(1235) != 0 || setuid(1235) != 0) {
      _exit(1);
    }
    Write("file", "new");
    _exit(0);
  };
  EXPECT_EXIT(write_as_member(), testing::ExitedWithCode(0), "");
  struct stat status = {};
  ASSERT_EQ(stat(file_.c_str(), &status), 0);
  EXPECT_EQ(std::tuple(status.st_uid, status.st_gid, status.st_mode & 0777), std::tuple(1235U, kTeam, 0770U));
}

TEST_F(AtomicFileTest, ARefusedRenameKeepsTheFinishedFileAndNamesIt) {
  const fs::path target = folder_ / "m.walnut";
  for (const std::string name : {"m.new-1.walnut", "m.new-2.walnut"}) {
    AtomicFile file(target);
    file.Write(name);
    fs::create_directory(target);
    EXPECT_TRUE(Fails([&] { file.Commit(); }, ErrorCode::kIo, {"cannot replace", (folder_ / name).string()}));
    fs::remove(target);
  }
  EXPECT_EQ(Contents(folder_ / "m.new-1.walnut"), "m.new-1.walnut");
  EXPECT_EQ(Contents(folder_ / "m.new-2.walnut"), "m.new-2.walnut");
  EXPECT_EQ(FileCount(), 3);
}

TEST_F(AtomicFileTest, WritesIntoAPipeWithoutReplacingIt) {
  const fs::path pipe = folder_ / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  RequireWritable(pipe);  // Must not wait for a reader.
  const Descriptor reader(open(pipe.c_str(), O_RDONLY | O_NONBLOCK));
  Write(pipe, "through");
  std::string received(7, ' ');
  EXPECT_EQ(read(reader.get(), received.data(), received.size()), 7);
  EXPECT_EQ(received, "through");
  EXPECT_TRUE(fs::is_fifo(pipe));
}

TEST_F(AtomicFileTest, AppendsWhereTheShellOpenedADescriptorToAppend) {
  const Descriptor opened(open(file_.c_str(), O_WRONLY | O_APPEND));
  Write("/dev/fd/" + std::to_string(opened.get()), " and new");
  EXPECT_EQ(Contents(file_), "old and new");
}

TEST_F(AtomicFileTest, TellsBeforehandWhatCannotBeWritten) {
  RequireWritable(file_);
  RequireWritable(folder_ / "another");
  EXPECT_EQ(Contents(file_), "old");
  EXPECT_EQ(FileCount(), 1);

  fs::create_symlink("loop", folder_ / "loop");
  EXPECT_TRUE(Fails([&] { RequireWritable(folder_ / "absent/m"); }, ErrorCode::kIo, {"absent does not exist"}));
  EXPECT_TRUE(Fails([&] { RequireWritable(folder_.path()); }, ErrorCode::kIo, {"is a folder"}));
  EXPECT_TRUE(Fails([&] { RequireWritable(file_ / "m"); }, ErrorCode::kIo));
  EXPECT_TRUE(Fails([&] { RequireWritable(folder_ / "loop"); }, ErrorCode::kIo));
  EXPECT_TRUE(Fails([&] { RequireWritable(""); }, ErrorCode::kIo, {"empty"}));
}

TEST_F(AtomicFileTest, WholeFilesComeBackAligned) {
  for (const auto read : {MapFile, CopyOfFile}) {
    const SharedArray<char> bytes = read(file_);
    EXPECT_EQ(std::string_view(bytes.data(), bytes.size()), "old");
    EXPECT_EQ(reinterpret_cast<uintptr_t>(bytes.data()) % kAlignment, 0);
    EXPECT_TRUE(read(folder_.Write("empty", "")).empty());
    EXPECT_TRUE(Fails([&] { read(folder_ / "absent"); }, ErrorCode::kNotFound, {"absent"}));
    EXPECT_TRUE(Fails([&] { read(folder_.path()); }, ErrorCode::kIo));
  }
}

}  // namespace
}  // namespace walnut::io
