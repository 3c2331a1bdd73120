// Brings a whole file into memory, on a kAlignment boundary. A missing file throws NotFound, and other failures Io.
#pragma once

#include <filesystem>
#include <string_view>

#include "core/buffer.h"

namespace walnut::io {

// Maps the file, so that its memory is shared with other processes. If the file is truncated in place, reading the lost
// part raises SIGBUS. A file that cannot be mapped, such as a pipe, is copied.
SharedArray<char> MapFile(const std::filesystem::path& path);

// Asks the system to reclaim the pages that hold these mapped bytes. The bytes stay readable.
void PageOut(std::string_view mapped);

// Reads the file into private memory, which later changes to the file cannot affect.
SharedArray<char> CopyOfFile(const std::filesystem::path& path);

}  // namespace walnut::io
