#pragma once

#include <filesystem>

#include "walnut/table.h"

namespace walnut::tables {

// Reads a key and a value from each line that the options ask for, and returns them as two non-empty vectors. With
// `first_line_only`, only the first line is read and checked.
TableContents ReadTextFile(const std::filesystem::path& file, const TextFileOptions& options, DType key_dtype,
                           DType value_dtype, bool first_line_only);

}  // namespace walnut::tables
