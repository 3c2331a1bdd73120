#pragma once

#include <string>

#include "cli/program.h"

namespace walnut::cli {

// Returns the text of `walnut --help`.
std::string Overview(const Program& program);

// Returns the text of `walnut COMMAND --help`.
std::string Help(const Program& program, const Command& command);

}  // namespace walnut::cli
