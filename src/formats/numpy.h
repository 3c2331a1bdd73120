#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

namespace walnut::formats {

// Writes a row-major matrix as a .npy file. An earlier file is replaced in one step, or not at all.
void WriteNumpy(const std::filesystem::path& path, std::span<const float> elements, int64_t rows, int64_t cols);

}  // namespace walnut::formats
