// A whole file in memory, on a kAlignment boundary. A missing file throws NotFound, and other failures Io.
#pragma once

#include <filesystem>
#include <string_view>

#include "core/buffer.h"

namespace walnut::io {

// Shares the system's cached copy with other processes. If someone cuts the file short in place, reading the lost part
// raises SIGBUS. What cannot be mapped, such as a pipe, is copied.
SharedArray<char> MapFile(const std::filesystem::path& path);

// Lets the system take the pages of these bytes from the process. They stay readable.
void PageOut(std::string_view mapped);

// A private copy.
SharedArray<char> CopyOfFile(const std::filesystem::path& path);

}  // namespace walnut::io
