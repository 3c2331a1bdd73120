#include "core/process_limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <fstream>
#include <new>

#include "core/cgroup.h"
#include "walnut/error.h"

namespace walnut {
namespace {

const CgroupLimits& OwnCgroupLimits() {
  static const CgroupLimits limits = ReadCgroupLimits("/");
  return limits;
}

double SoftLimit(int resource) {
  rlimit limit = {};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return INFINITY;
  return static_cast<double>(limit.rlim_cur);
}

double PageBytes() { return static_cast<double>(sysconf(_SC_PAGE_SIZE)); }

double ResidentLimit() {
  return std::min(static_cast<double>(sysconf(_SC_PHYS_PAGES)) * PageBytes(), OwnCgroupLimits().memory_bytes);
}

}  // namespace

double AddressSpaceLimit() { return std::min(SoftLimit(RLIMIT_AS), SoftLimit(RLIMIT_DATA)); }

double MemoryLimit() { return std::min(ResidentLimit(), AddressSpaceLimit()); }

double MemoryLeft() {
  // All are in pages, and stay zero without /proc. The kernel can take back the resident pages of files.
  double mapped = 0;
  double resident = 0;
  double of_files = 0;
  double skipped = 0;
  double writable = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files >> skipped >> skipped >> writable;
  const double page = PageBytes();
  return std::max(0.0, std::min({ResidentLimit() - (resident - of_files) * page, SoftLimit(RLIMIT_AS) - mapped * page,
                                 SoftLimit(RLIMIT_DATA) - writable * page}));
}

int CoreQuota() { return static_cast<int>(std::min<double>(std::ceil(OwnCgroupLimits().cores), INT_MAX)); }

bool IsOutOfMemory(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error != nullptr) return error->code() == ErrorCode::kResourceExhausted;
  return dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
}

}  // namespace walnut
