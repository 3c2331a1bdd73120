#include "core/cgroup.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

namespace walnut {
namespace {

// The process's place in one hierarchy, from a line of /proc/self/cgroup.
struct Membership {
  std::string controllers;  // Separated by commas. Version 2 has one hierarchy, and names none.
  std::filesystem::path group;
};

// A mounted hierarchy, from a line of /proc/self/mountinfo.
struct CgroupMount {
  std::filesystem::path top_group;  // The group that the mount point shows. In a container it is the container's.
  std::filesystem::path folder;
  bool is_version_2 = false;
  std::string options;  // In version 1, these include the controllers.

  bool Shows(const Membership& membership) const {
    if (is_version_2) return membership.controllers.empty();
    return ("," + options + ",").find("," + membership.controllers + ",") != std::string::npos;
  }
};

std::vector<Membership> ReadMemberships(const std::filesystem::path& path) {
  std::vector<Membership> memberships;
  std::ifstream file(path);
  for (std::string number, controllers, group;
       std::getline(file, number, ':') && std::getline(file, controllers, ':') && std::getline(file, group);) {
    memberships.push_back({controllers, group});
  }
  return memberships;
}

// The kernel writes a space or a backslash in a mount's path as a backslash and three octal digits.
std::string WithoutOctalEscapes(std::string text) {
  for (size_t at = 0; at + 3 < text.size(); ++at) {
    if (text[at] != '\\') continue;
    int code = 0;
    std::from_chars(&text[at + 1], &text[at + 4], code, 8);
    text.replace(at, 4, 1, static_cast<char>(code));
  }
  return text;
}

std::optional<CgroupMount> ParseCgroupMount(const std::string& line) {
  std::istringstream fields(line);
  std::string skipped;
  std::string top_group;
  std::string folder;
  fields >> skipped >> skipped >> skipped >> top_group >> folder;
  while (fields >> skipped && skipped != "-") {
  }
  std::string type;
  std::string options;
  fields >> type >> skipped >> options;
  if (type != "cgroup" && type != "cgroup2") return std::nullopt;
  return CgroupMount{WithoutOctalEscapes(top_group), WithoutOctalEscapes(folder), type == "cgroup2", options};
}

// Returns the next number, or infinity for "max" and for -1, which both mean that there is no limit.
double NextLimit(std::istream& file) {
  double number = 0;
  return file >> number && number > 0 ? number : INFINITY;
}

double LimitIn(const std::filesystem::path& path) {
  std::ifstream file(path);
  return NextLimit(file);
}

void TakeLimitsOfGroup(const std::filesystem::path& folder, bool is_version_2, CgroupLimits& limits) {
  const double bytes = LimitIn(folder / (is_version_2 ? "memory.max" : "memory.limit_in_bytes"));
  limits.memory_bytes = std::min(limits.memory_bytes, bytes);

  std::ifstream quota_file(folder / (is_version_2 ? "cpu.max" : "cpu.cfs_quota_us"));
  const double quota = NextLimit(quota_file);
  if (std::isinf(quota)) return;
  const double period = is_version_2 ? NextLimit(quota_file) : LimitIn(folder / "cpu.cfs_period_us");
  if (std::isfinite(period)) limits.cores = std::min(limits.cores, quota / period);
}

}  // namespace

CgroupLimits ReadCgroupLimits(const std::filesystem::path& root) {
  const std::vector<Membership> memberships = ReadMemberships(root / "proc/self/cgroup");
  CgroupLimits limits;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const std::optional<CgroupMount> mount = ParseCgroupMount(line);
    if (!mount) continue;
    for (const Membership& membership : memberships) {
      const std::filesystem::path below = membership.group.lexically_relative(mount->top_group);
      if (!mount->Shows(membership) || below.empty() || *below.begin() == "..") continue;
      std::filesystem::path folder = root / mount->folder.relative_path();
      TakeLimitsOfGroup(folder, mount->is_version_2, limits);
      for (const std::filesystem::path& name : below) TakeLimitsOfGroup(folder /= name, mount->is_version_2, limits);
    }
  }
  return limits;
}

}  // namespace walnut
