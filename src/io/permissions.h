#pragma once

#include <filesystem>

#include "io/descriptor.h"

namespace walnut::io {

// Gives `to` the owner, group, mode and access control list of the file `from`. Each is copied if the system permits
// it: only root can give a file away, but any member of a group can give a file to that group.
void CopyPermissions(const std::filesystem::path& from, const Descriptor& to);

}  // namespace walnut::io
