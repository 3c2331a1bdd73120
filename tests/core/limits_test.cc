#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "core/cgroup.h"
#include "core/parallel.h"
#include "support/files.h"
#include "walnut/runtime.h"

namespace walnut {
namespace {

// Reads the limits of a made-up machine that has these files.
CgroupLimits LimitsWith(const std::vector<std::pair<std::string, std::string>>& files) {
  const test::TempFolder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    root.Write(name, text);
  }
  return ReadCgroupLimits(root.path());
}

constexpr const char* kUnifiedMounts =
    "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate\n";

TEST(Cgroup, TakesTheLowestLimitsOnTheWayToItsOwnGroup) {
  const CgroupLimits limits = LimitsWith({{"proc/self/cgroup", "0::/shop.slice/web:1/walnut.service\n"},
                                          {"proc/self/mountinfo", kUnifiedMounts},
                                          {"sys/fs/cgroup/shop.slice/memory.max", "5000\n"},
                                          {"sys/fs/cgroup/shop.slice/cpu.max", "400000 100000\n"},
                                          {"sys/fs/cgroup/shop.slice/web:1/memory.max", "max\n"},
                                          {"sys/fs/cgroup/shop.slice/web:1/cpu.max", "max 100000\n"},
                                          {"sys/fs/cgroup/shop.slice/web:1/walnut.service/memory.max", "9000\n"},
                                          {"sys/fs/cgroup/shop.slice/web:1/walnut.service/cpu.max", "75000 50000\n"},
                                          {"sys/fs/cgroup/shop.slice/other/memory.max", "10\n"}});
  EXPECT_EQ(limits.memory_bytes, 5000);
  EXPECT_EQ(limits.cores, 1.5);
}

TEST(Cgroup, ReadsAContainerThatSeesItsGroupAsTheRoot) {
  const CgroupLimits limits = LimitsWith({{"proc/self/cgroup", "0::/\n"},
                                          {"proc/self/mountinfo", kUnifiedMounts},
                                          {"sys/fs/cgroup/memory.max", "7000\n"}});
  EXPECT_EQ(limits.memory_bytes, 7000);
  EXPECT_EQ(limits.cores, INFINITY);
}

TEST(Cgroup, FollowsEachControllerOfVersion1ToItsOwnMount) {
  const CgroupLimits limits =
      LimitsWith({{"proc/self/cgroup", "5:cpuset:/other\n4:memory:/docker/abc/job\n2:cpu,cpuacct:/job\n0::/other\n"},
                  {"proc/self/mountinfo",
                   "40 36 0:36 /docker/abc /groups/of\\040memory rw - cgroup cgroup rw,memory\n"
                   "41 36 0:37 / /groups/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"},
                  {"groups/of memory/memory.limit_in_bytes", "9223372036854771712\n"},
                  {"groups/of memory/job/memory.limit_in_bytes", "3000\n"},
                  {"groups/cpu/cpu.cfs_quota_us", "-1\n"},
                  {"groups/cpu/cpu.cfs_period_us", "100000\n"},
                  {"groups/cpu/job/cpu.cfs_quota_us", "250000\n"},
                  {"groups/cpu/job/cpu.cfs_period_us", "100000\n"},
                  {"groups/cpu/other/cpu.cfs_quota_us", "1000\n"},
                  {"groups/cpu/other/cpu.cfs_period_us", "100000\n"}});
  EXPECT_EQ(limits.memory_bytes, 3000);
  EXPECT_EQ(limits.cores, 2.5);
}

TEST(Cgroup, TakesNoLimitFromAnotherGroupOrFromNonsense) {
  for (const CgroupLimits& limits : {LimitsWith({}),
                                     LimitsWith({{"proc/self/cgroup", "0::/../elsewhere\n"},
                                                 {"proc/self/mountinfo", kUnifiedMounts},
                                                 {"sys/fs/cgroup/memory.max", "7000\n"}}),
                                     LimitsWith({{"proc/self/cgroup", "0::/\n"},
                                                 {"proc/self/mountinfo", std::string("cut short\n") + kUnifiedMounts},
                                                 {"sys/fs/cgroup/memory.max", ""},
                                                 {"sys/fs/cgroup/cpu.max", "1000 0\n"}})}) {
    EXPECT_EQ(limits.memory_bytes, INFINITY);
    EXPECT_EQ(limits.cores, INFINITY);
  }
}

// Leaves room for about ten stacks, and exits with 0 if a loop that asks for 64 threads runs on some of them.
[[noreturn]] void SumWithRoomForFewThreads() {
  const RunScope scope({.threads = 64});
  const int before = ThreadCount();
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit space = {};
  getrlimit(RLIMIT_AS, &space);
  space.rlim_cur = pages * sysconf(_SC_PAGE_SIZE) + (48 << 20);
  setrlimit(RLIMIT_AS, &space);
  const double sum = ParallelSum(1000, 1, [](int64_t begin, int64_t) {
    usleep(100);  // This gives oneTBB the time to start every thread that it may.
    return static_cast<double>(begin);
  });
  std::_Exit(sum == 499'500 && 1 < ThreadCount() && ThreadCount() < before ? 0 : 1);
}

TEST(ParallelFor, RunsOnFewerThreadsWhenTheSystemRefusesMore) {
#ifndef NDEBUG
  GTEST_SKIP() << "a sanitizer cannot run under a limit on address space";
#endif
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(SumWithRoomForFewThreads(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace walnut
