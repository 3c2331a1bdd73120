#pragma once

#include <string>

#include "cli/program.h"

namespace walnut::cli {

// For `walnut --help`.
std::string Overview(const Program& program);

// For `walnut COMMAND --help`.
std::string Help(const Program& program, const Command& command);

}  // namespace walnut::cli
