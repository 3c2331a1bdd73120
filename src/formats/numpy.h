#pragma once

#include <filesystem>

#include "walnut/tensor.h"

namespace walnut::formats {

// Writes a tensor of float32, int32 or int64 as a .npy file. An earlier file is replaced in one step, or not at all.
void WriteNumpy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace walnut::formats
