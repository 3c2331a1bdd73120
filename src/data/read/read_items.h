// Looks at the start of an item file before it is read.
#pragma once

#include <filesystem>

#include "walnut/log.h"

namespace walnut::data {

// Throws as ReadItems would if the file, or a folder's first file, is missing, is no table, or lacks the given
// item_column. A pipe can be read only once, so it is left alone.
void CheckItemFile(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace walnut::data
