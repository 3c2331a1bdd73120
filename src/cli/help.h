#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace walnut::cli {

// For `walnut --help`.
std::string Overview(std::span<const Command> commands);

// For `walnut COMMAND --help`.
std::string Help(const Command& command);

}  // namespace walnut::cli
