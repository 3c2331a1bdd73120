#pragma once

#include <filesystem>

#include "walnut/table.h"

namespace walnut::tables {

// Two non-empty vectors, with a key and a value for each line that the options ask for. With `first_line_only`, the
// file is checked as far as that line and no further.
TableContents ReadTextFile(const std::filesystem::path& file, const TextFileOptions& options, DType key_dtype,
                           DType value_dtype, bool first_line_only);

}  // namespace walnut::tables
