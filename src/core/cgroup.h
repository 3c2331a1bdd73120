// Reads the limits that Linux's control groups put on this process, as a container or a systemd unit sets them.
#pragma once

#include <cmath>
#include <filesystem>

namespace walnut {

// A limit that is not set is infinite.
struct CgroupLimits {
  double memory_bytes = INFINITY;
  double cores = INFINITY;  // The CPU quota divided by its period, which may be a fraction.
};

// Returns the lowest limits of the process's own group and of the visible groups above it, in versions 1 and 2. `root`
// is the folder that holds proc/ and the mount points. A file that is missing or malformed sets no limit.
CgroupLimits ReadCgroupLimits(const std::filesystem::path& root);

}  // namespace walnut
