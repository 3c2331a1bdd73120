#include "io/permissions.h"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <string>

namespace walnut::io {
namespace {

void CopyAttribute(const char* name, const std::filesystem::path& from, const Descriptor& to) {
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(from.c_str(), name, value.data(), value.size());
  if (size >= 0) {
    fsetxattr(to.get(), name, value.data(), size, 0);
  } else if (errno == ENODATA) {
    fremovexattr(to.get(), name);  // The new file may have inherited one from its folder.
  }
}

}  // namespace

// The group comes first, so that the mode never applies to another one. The owner comes last, since the rest needs it.
void CopyPermissions(const std::filesystem::path& from, const Descriptor& to) {
  struct stat earlier = {};
  if (stat(from.c_str(), &earlier) != 0) return;
  [[maybe_unused]] const int not_a_member = fchown(to.get(), static_cast<uid_t>(-1), earlier.st_gid);
  CopyAttribute("system.posix_acl_access", from, to);
  fchmod(to.get(), earlier.st_mode & 0777);
  CopyAttribute("system.nfs4_acl", from, to);  // A change of mode would rewrite this kind of list.
  [[maybe_unused]] const int not_root = fchown(to.get(), earlier.st_uid, static_cast<gid_t>(-1));
}

}  // namespace walnut::io
